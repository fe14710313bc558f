# The full data and the papers' settings. Each named data set brings its standard cutoffs,
# and its tuned model parameters from tuned.json.
ratings_data: ml-1m
text_data: hep-th
baskets_data: groceries
protocol: paper
thorough: true
n_folds: 5
n_topics: 150
