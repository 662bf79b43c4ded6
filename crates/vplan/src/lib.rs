//! Vectorization plans: recipes, construction, passes and the cost model.
