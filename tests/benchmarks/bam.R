# Times mgcv's bam on gam.csv, and writes the seconds, degrees of freedom and fitted counts. Arguments: terms, cores.
suppressMessages(library(mgcv))
arguments <- commandArgs(TRUE)
rows <- read.csv("gam.csv", stringsAsFactors = TRUE)
model <- as.formula(paste("ClaimNb ~ offset(log(Exposure)) +", arguments[1]))
seconds <- system.time(fit <- bam(
  model, family = poisson, data = rows, discrete = TRUE, nthreads = as.integer(arguments[2])
))[["elapsed"]]
writeLines(as.character(c(seconds, sum(fit$edf), fitted(fit))), "bam.txt")
