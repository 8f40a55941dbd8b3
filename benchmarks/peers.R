# Times one workload in R: Rscript peers.R WORKLOAD DATA.csv REPEATS
# Prints the best time in seconds, then the chosen terms. A missing package exits with status 3.
args <- commandArgs(trailingOnly = TRUE)
need <- function(package) {
  if (!requireNamespace(package, quietly = TRUE)) quit(status = 3)
  suppressMessages(library(package, character.only = TRUE))
}
terms_of <- function(model) attr(terms(model), "term.labels")
x_of <- function(d) as.matrix(d[, setdiff(names(d), c("y", "fold"))])

# Where forward search by BIC stops, on the path that leaps follows to the end.
leaps_forward <- function(x, y) {
  path <- summary(regsubsets(x, y, method = "forward", nvmax = ncol(x)))
  size <- which(diff(c(path$bic, Inf)) >= 0)[1]
  colnames(x)[path$which[size, -1]]
}
leaps_and_lm <- function(d) terms_of(lm(reformulate(leaps_forward(x_of(d), d$y), "y"), d))
exact <- function(penalty) function(d) {
  setdiff(variable.names(lmSelect(y ~ ., d, penalty = penalty)), "(Intercept)")
}

workloads <- list(
  leaps_forward = list("leaps", leaps_and_lm),
  step_backward = list("stats", function(d) terms_of(step(lm(y ~ ., d), k = log(nrow(d)), trace = 0))),
  step_logistic = list("stats", function(d) {
    terms_of(step(glm(y ~ ., binomial, d), k = log(nrow(d)), trace = 0))
  }),
  step_negbin = list("MASS", function(d) terms_of(stepAIC(glm.nb(y ~ ., d), k = log(nrow(d)), trace = 0))),
  step_cox = list("survival", function(d) {
    terms_of(step(coxph(Surv(y, event) ~ ., d), k = log(sum(d$event)), trace = 0))
  }),
  step_multinomial = list("nnet", function(d) {
    capture.output(chosen <- step(multinom(factor(y) ~ ., d, trace = FALSE), trace = 0))
    terms_of(chosen)
  }),
  step_ordinal = list("MASS", function(d) terms_of(step(polr(factor(y) ~ ., d), k = log(nrow(d)), trace = 0))),
  leaps_each_size = list("leaps", function(d) {
    sizes <- summary(regsubsets(x_of(d), d$y, nvmax = ncol(d) - 1))
    names(which(sizes$which[which.min(sizes$bic), -1]))
  }),
  lmsubsets_each_size = list("lmSubsets", function(d) {
    setdiff(variable.names(lmSelect(lmSubsets(y ~ ., d), penalty = "BIC")), "(Intercept)")
  }),
  lmsubsets_aic = list("lmSubsets", exact("AIC")),
  lmsubsets_bic = list("lmSubsets", exact("BIC")),
  leaps_stability = list("leaps", function(d) {
    x <- x_of(d)
    set.seed(1)
    picks <- unlist(lapply(1:1000, function(i) {
      rows <- sample(nrow(x), round(0.632 * nrow(x)))
      leaps_forward(x[rows, ], d$y[rows])
    }))
    names(which(table(picks) > 900))
  }),
  cv_glmnet = list("glmnet", function(d) {
    slopes <- coef(cv.glmnet(x_of(d), d$y, foldid = d$fold), s = "lambda.min")[-1, 1]
    names(which(slopes != 0))
  })
)

if (args[1] == "whole_process") {
  need("data.table")
  need("leaps")
  cat(leaps_and_lm(fread(args[2], data.table = FALSE, nThread = parallel::detectCores())), "\n")
} else {
  workload <- workloads[[args[1]]]
  need(workload[[1]])
  d <- read.csv(args[2], colClasses = "numeric")
  times <- numeric()
  while (length(times) < as.integer(args[3]) && sum(times) < 10) {
    began <- Sys.time()
    chosen <- workload[[2]](d)
    times <- c(times, as.numeric(Sys.time() - began, units = "secs"))
  }
  cat(min(times), chosen, "\n")
}
