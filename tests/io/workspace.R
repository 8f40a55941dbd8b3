# Regenerates workspace.RData, from this folder: Rscript workspace.R
odd <- data.frame(x = 1:2, x = 3:4, check.names = FALSE)
odd$parts <- as.POSIXlt(c("2020-01-31 23:30", NA), tz = "America/New_York")
odd$wide <- structure(2 + c(1, 2) * 2^-51, class = "integer64") # the bits of 2^62 + 1 and + 2
odd$local <- as.POSIXct("2020-01-31 23:30")
names(odd)[2] <- "x"
plain <- data.frame(n = c(1L, NA, 3L), ok = c(TRUE, NA, FALSE), s = c("a", NA, "b"))
answer <- 42
save(answer, odd, plain, file = "workspace.RData")
