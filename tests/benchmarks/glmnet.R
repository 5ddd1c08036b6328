# Times cv.glmnet on lasso.csv at the lambdas in lambdas.txt. Arguments: family, response, cores.
suppressMessages({library(glmnet); library(Matrix); library(parallel)})
arguments <- commandArgs(TRUE)
rows <- read.csv("lasso.csv", stringsAsFactors = TRUE)
predictors <- rows[readLines("predictors.txt")]
x <- if (is.factor(predictors[[1]])) sparse.model.matrix(~., predictors)[, -1] else as.matrix(predictors)
cores <- as.integer(arguments[3])
shared <- requireNamespace("doParallel", quietly = TRUE)
if (shared) doParallel::registerDoParallel(cores = cores)
seconds <- system.time(fit <- cv.glmnet(
  x, rows[[arguments[2]]] / rows$Exposure, weights = rows$Exposure, family = arguments[1],
  lambda = scan("lambdas.txt", quiet = TRUE), foldid = rows$fold + 1, parallel = shared
))[["elapsed"]]
writeLines(format(c(seconds, if (shared) cores else 1, fit$cvm), digits = 12), "glmnet.txt")
