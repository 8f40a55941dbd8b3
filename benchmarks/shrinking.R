# Times cv.glmnet: Rscript shrinking.R DATA.csv FAMILY MIX REPEATS
# Prints the best time in seconds, then the chosen columns. Without glmnet it exits with status 3.
args <- commandArgs(trailingOnly = TRUE)
if (!requireNamespace("glmnet", quietly = TRUE)) quit(status = 3)
names <- scan(args[1], "", sep = ",", nlines = 1, quiet = TRUE)
d <- matrix(scan(args[1], sep = ",", skip = 1, quiet = TRUE), ncol = length(names), byrow = TRUE)
colnames(d) <- names
x <- d[, setdiff(names, c("y", "fold"))]
times <- numeric()
while (length(times) < as.integer(args[4]) && sum(times) < 10) {
  began <- Sys.time()
  fit <- glmnet::cv.glmnet(x, d[, "y"], foldid = d[, "fold"], family = args[2],
                           alpha = as.numeric(args[3]))
  slopes <- coef(fit, s = "lambda.min")[-1, 1]
  times <- c(times, as.numeric(Sys.time() - began, units = "secs"))
}
cat(min(times), names(which(slopes != 0)), "\n")
