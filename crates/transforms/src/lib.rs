//! IR-to-IR passes around the lanefold vectorizer.
