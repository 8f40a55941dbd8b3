# Regenerates answers.json and classes.rds, from this folder and with modeldsl on the PATH: Rscript answers.R
# It needs Debian's r-base-core, r-recommended and r-cran-{car,glmnet,jsonlite,lmtest,sandwich}.
suppressMessages(for (p in c("car", "glmnet", "jsonlite", "lmtest", "sandwich", "splines")) library(p, character.only = TRUE))

example <- function(name) {
  path <- tempfile(fileext = ".csv")
  system2("modeldsl", c("-e", shQuote(sprintf("load example %s; save data to %s", name, path))), stdout = FALSE)
  read.csv(path, stringsAsFactors = TRUE)
}
tips <- example("tips"); fresh <- example("tips_test"); diabetes <- example("diabetes"); votes <- example("anes96")

answers <- list()
# The table of the script's last statement must have these columns.
answer <- function(script, table, ..., tolerance = 1e-7) {
  columns <- lapply(list(...), function(values) I(unname(as.numeric(values))))
  answers[[length(answers) + 1]] <<- list(script = script, table = table, tolerance = tolerance, columns = columns)
}
on_tips <- function(...) paste("load example tips", ..., sep = "; ")
model <- function(script, m) {
  estimated <- !is.na(coef(m))
  errors <- replace(coef(m), estimated, coef(summary(m))[, 2])
  answer(script, "coefficients", estimate = coef(m), std_error = errors, tolerance = 1e-6)
  answer(script, "model", n = nobs(m), deviance = deviance(m), df_residual = df.residual(m), aic = AIC(m), bic = BIC(m))
}
tight <- glm.control(1e-13, 100)

for (f in c("tip ~ bill * meal + alcohol:payment", "tip ~ bill:meal + poly(party, 3)", "tip ~ 0 + meal + bill",
            "tip ~ (meal + day + bill)^3", "tip ~ 0 + meal:day", "log(tip) ~ scale(bill) + factor(party) + I(bill > 30)",
            "tip ~ bill + offset(party)", "tip ~ meal:day:bill + meal", "tip ~ poly(bill, 2):meal + party:gift_card"))
  model(on_tips(paste("fit", f)), lm(as.formula(f), tips))
model(on_tips("fit tip ~ spline(bill, 5)"), lm(tip ~ ns(bill, df = 5), tips))
model(on_tips("factor party ordered", "fit tip ~ party * alcohol"), lm(tip ~ ordered(party) * alcohol, tips))
answer(on_tips("fit tip ~ spline(bill, 4) + poly(party, 2)", "predict at bill = (1, 30, 500), party = 9"), "predictions",
       prediction = predict(lm(tip ~ ns(bill, df = 4) + poly(party, 2), tips), data.frame(bill = c(1, 30, 500), party = 9)))
gappy <- transform(tips, tip = ifelse(party == 1, NA, tip))
model(on_tips('let tip = if(party == 1, number("gap"), tip)', "fit tip ~ scale(party) + poly(bill, 2)"),
      lm(tip ~ scale(party) + poly(bill, 2), gappy))

weighted <- lm(tip ~ bill * meal + alcohol, tips, weights = party)
script <- on_tips("fit tip ~ bill * meal + alcohol weights party")
model(script, weighted)
answer(script, "model", r2 = summary(weighted)$r.squared, adjr2 = summary(weighted)$adj.r.squared, f = summary(weighted)$fstatistic[1])
then <- function(statement) paste(script, statement, sep = "; ")
answer(then("residuals"), "residuals", residual = resid(weighted), std_residual = rstandard(weighted),
       leverage = hatvalues(weighted), cooks = cooks.distance(weighted), sigma_without = influence(weighted)$sigma)
answer(then("summary robust"), "coefficients", std_error = sqrt(diag(vcovHC(weighted, "HC3"))))
answer(then("anova"), "anova", change = anova(weighted)$`Sum Sq`, p_value = anova(weighted)$`Pr(>F)`)
answer(then("anova type 2"), "anova", change = Anova(weighted)$`Sum Sq`, statistic = Anova(weighted)$`F value`)
answer(then("diagnose"), "vif", gvif = suppressMessages(vif(weighted))[, 1])
bands <- predict(weighted, fresh, interval = "confidence", level = 0.9)
answer(then("load example tips_test; predict on tips_test interval confidence level 90%"), "predictions", low = bands[, 2], high = bands[, 3])
plain <- lm(tip ~ bill + meal, tips)
answer(on_tips("fit tip ~ bill + meal", "diagnose"), "tests",
       p_value = c(bptest(plain)$p.value, shapiro.test(resid(plain))$p.value, resettest(plain)$p.value), tolerance = 1e-4)
chain <- anova(lm(tip ~ 1, tips), lm(tip ~ bill, tips), lm(tip ~ poly(bill, 3) + meal, tips))
answer(on_tips("fit tip ~ poly(bill, 3) + meal", "fit tip ~ 1", "fit tip ~ bill", "anova m1, m2, m3"), "anova",
       df = chain$Df, statistic = chain$F, p_value = chain$`Pr(>F)`)

logit <- glm(alcohol ~ bill + meal, binomial, tips, weights = party, control = tight)
script <- on_tips("fit alcohol ~ bill + meal weights party")
model(script, logit)
answer(then("residuals"), "residuals", fitted = fitted(logit), residual = resid(logit), std_residual = rstandard(logit),
       leverage = hatvalues(logit), cooks = cooks.distance(logit), se_fit = predict(logit, type = "response", se.fit = TRUE)$se.fit, tolerance = 1e-6)
answer(then("summary robust"), "coefficients", std_error = sqrt(diag(vcovHC(logit, "HC3"))), tolerance = 1e-6)
answer(then("anova"), "anova", change = c(anova(logit)$Deviance[-1], deviance(logit)))
answer(then("anova type 2"), "anova", p_value = c(Anova(logit)$`Pr(>Chisq)`, NA), tolerance = 1e-6)
answer(then("diagnose"), "vif", gvif = vif(logit)[, 1], tolerance = 1e-6)
# One row is so far out that its fitted chance rounds to 1.
model(on_tips("let bill = if(row() == which, 1e4, bill)", "fit alcohol ~ bill") |> sub(pattern = "which", replacement = match("Yes", tips$alcohol)),
      suppressWarnings(glm(alcohol ~ bill, binomial, transform(tips, bill = replace(bill, match("Yes", alcohol), 1e4)), control = tight)))
answer(on_tips("fit tip ~ 0 + meal + alcohol", "anova type 2"), "anova", change = Anova(lm(tip ~ 0 + meal + alcohol, tips))$`Sum Sq`)
link <- predict(logit, fresh, se.fit = TRUE)
answer(then("load example tips_test; predict on tips_test interval confidence"), "predictions",
       prediction = plogis(link$fit), low = plogis(link$fit - qnorm(0.975) * link$se.fit), tolerance = 1e-6)
model("load example anes96; let share = TVnews / 7; let days = 7; fit share ~ age + educ weights days family binomial",
      glm(I(TVnews / 7) ~ age + educ, binomial, votes, weights = rep(7, nrow(votes)), control = tight))
model(on_tips("fit party ~ meal * alcohol + offset(log(bill)) family poisson"),
      glm(party ~ meal * alcohol + offset(log(bill)), poisson, tips, control = tight))

stepped <- step(lm(progression ~ .^2, diabetes[c(1:5, 9, 11)]), trace = 0)
answer("load example diabetes; step both progression ~ (age + sex + bmi + bp + s1 + s5)^2 from full by extractaic", "path", score = stepped$anova$AIC)

# glmnet is given its own grid back: without it, each fold gets another grid and is interpolated.
lasso <- function(script, x, y, ...) {
  folds <- seq_along(y) %% 5 + 1
  grid <- glmnet(x, y, thresh = 1e-14, ...)$lambda
  cv <- cv.glmnet(x, y, lambda = grid, foldid = folds, thresh = 1e-14, ...)
  script <- sub(";", "; let fold = round(5 * (row() / 5 - round(row() / 5 - 0.4)));", paste(script, "folds fold"))
  answer(script, "path", lambda = grid, cv_error = cv$cvm, nonzero = colSums(abs(as.matrix(cv$glmnet.fit$beta)) > 1e-12), tolerance = 1e-4)
  answer(script, "path", cv_se = cv$cvsd, tolerance = 1e-3)
  for (rule in c("min", "1se"))
    answer(paste(script, "lambda", rule), "coefficients", estimate = coef(cv, s = paste0("lambda.", rule))[, 1], tolerance = 1e-3)
}
lasso("load example diabetes; lasso progression ~ .", as.matrix(diabetes[1:10]), diabetes$progression)
lasso("load example tips; lasso tip ~ bill + meal + day weights party", model.matrix(~ bill + meal + day, tips)[, -1], tips$tip, weights = tips$party)
others <- as.matrix(votes[c("popul", "TVnews", "selfLR", "ClinLR", "DoleLR", "PID", "age", "educ", "income")])
scope <- paste("vote ~", paste(colnames(others), collapse = " + "), "family binomial")
lasso(paste("load example anes96; lasso", scope), others, votes$vote, family = "binomial")
lasso(paste("load example anes96; elasticnet", scope, "mix 0.3"), others, votes$vote, family = "binomial", alpha = 0.3)

# ---- Other families, links and errors ----
suppressMessages(for (p in c("MASS", "nnet", "survival")) library(p, character.only = TRUE))
estimates <- function(script, m, v = vcov(m), keep = names(coef(m)))
  answer(script, "coefficients", estimate = c(t(coef(m))), std_error = sqrt(diag(v))[if (is.null(keep)) TRUE else keep], tolerance = 2e-4)
likelihood <- function(script, m) answer(script, "model", loglik = logLik(m), aic = AIC(m), bic = BIC(m), tolerance = 1e-6)
on_votes <- function(...) paste("load example anes96", ..., sep = "; ")
glms <- list(
  "tip ~ bill + meal family gamma weights party" = glm(tip ~ bill + meal, Gamma("log"), tips, weights = party, control = tight),
  "tip ~ bill + meal family gamma link inverse" = glm(tip ~ bill + meal, Gamma("inverse"), tips, start = c(0.2, 0, 0, 0), control = tight),
  "tip ~ bill + meal family gamma link identity" = glm(tip ~ bill + meal, Gamma("identity"), tips, start = c(5, 0, 0, 0), control = tight),
  "tip ~ bill + meal link log" = glm(tip ~ bill + meal, gaussian("log"), tips, control = tight),
  "alcohol ~ bill + meal link probit" = glm(alcohol ~ bill + meal, binomial("probit"), tips, control = tight),
  "alcohol ~ bill + meal link cloglog" = glm(alcohol ~ bill + meal, binomial("cloglog"), tips, control = tight),
  "party ~ meal + alcohol family poisson link identity" = glm(party ~ meal + alcohol, poisson("identity"), tips, start = c(2, 0, 0, 0), control = tight),
  "party ~ alcohol + meal + offset(log(bill)) family quasipoisson" = glm(party ~ alcohol + meal + offset(log(bill)), quasipoisson, tips, control = tight),
  "tip_percentage ~ bill + meal family quasibinomial" = glm(tip_percentage ~ bill + meal, quasibinomial, tips, control = tight))
for (f in names(glms)) {
  m <- glms[[f]]; script <- on_tips(paste("fit", f)); is_f <- !m$family$family %in% c("binomial", "poisson")
  answer(script, "coefficients", estimate = coef(m), p_value = coef(summary(m))[, 4], tolerance = 1e-3)
  answer(script, "model", deviance = deviance(m), null_deviance = m$null.deviance, aic = AIC(m))
  answer(then("summary robust"), "coefficients", std_error = sqrt(diag(vcovHC(m, "HC3"))), tolerance = 1e-5)
  answer(then("summary cluster day"), "coefficients", std_error = sqrt(diag(vcovCL(m, tips$day))), statistic = coeftest(m, vcovCL(m, tips$day))[, 3], high = coefci(m, vcov. = vcovCL(m, tips$day))[, 2], tolerance = 1e-5)
  answer(then("residuals"), "residuals", std_residual = rstandard(m), leverage = hatvalues(m), cooks = cooks.distance(m), tolerance = 1e-4)
  answer(then("anova"), "anova", p_value = c(tail(anova(m, test = if (is_f) "F" else "Chisq")[[if (is_f) 6 else 5]], -1), NA), tolerance = 1e-4)
}
script <- on_tips("fit tip ~ bill * meal + alcohol weights party cluster party")
answer(script, "coefficients", std_error = sqrt(diag(vcovCL(weighted, tips$party))))
script <- on_tips("fit tip ~ bill * meal + alcohol weights party robust")
answer(script, "model", f = waldtest(weighted, . ~ 1, vcov = vcovHC(weighted))$F[2])
answer(then("anova type 2"), "anova", statistic = Anova(weighted, vcov. = vcovHC(weighted))$F)
answer(then("fit m1 - bill:meal; anova m1, m2"), "anova", statistic = waldtest(weighted, . ~ . - bill:meal, vcov = vcovHC(weighted))$F)

counts <- glm.nb(TVnews ~ age + educ + offset(log(income)), votes, weights = selfLR, control = tight)
script <- on_votes("fit TVnews ~ age + educ + offset(log(income)) weights selfLR family negbin")
estimates(script, counts); likelihood(script, counts)
answer(script, "model", theta = counts$theta, deviance = deviance(counts), null_deviance = counts$null.deviance, tolerance = 1e-5)
answer(then("summary robust"), "coefficients", std_error = sqrt(diag(vcovHC(counts, "HC3"))), tolerance = 1e-5)

meals <- multinom(meal ~ bill + alcohol, tips, weights = party, trace = FALSE, reltol = 1e-15, maxit = 5000)
script <- on_tips("fit meal ~ bill + alcohol weights party")
estimates(script, meals); likelihood(script, meals)
answer(then("predict on tips"), "predictions", `p[Lunch]` = fitted(meals)[, "Lunch"], tolerance = 1e-4)

for (link in c("logit", "probit", "cloglog")) {
  ranks <- polr(factor(PID) ~ selfLR + educ + offset(age / 100), votes, weights = ClinLR, Hess = TRUE,
                method = sub("logit", "logistic", link), control = list(reltol = 1e-15, maxit = 5000))
  script <- on_votes(paste("fit PID ~ selfLR + educ + offset(age / 100) weights ClinLR family ordinal link", link))
  estimates(script, ranks); likelihood(script, ranks)
  answer(script, "thresholds", estimate = ranks$zeta, std_error = sqrt(diag(vcov(ranks)))[names(ranks$zeta)], tolerance = 2e-3)
}

cox <- coxph(Surv(income, vote) ~ selfLR + educ + offset(age / 100), votes, control = coxph.control(1e-11, iter.max = 100))
script <- on_votes("fit Surv(income, vote) ~ selfLR + educ + offset(age / 100)")
estimates(script, cox); likelihood(script, cox)
answer(then("evaluate"), "metrics", concordance = concordance(cox)$concordance, tolerance = 1e-5)
answer(then("residuals"), "residuals", residual = resid(cox, "deviance"), tolerance = 1e-5)
answer(then("diagnose"), "tests", statistic = cox.zph(cox)$table["GLOBAL", 1], tolerance = 1e-5)
answer(then("summary robust"), "coefficients", std_error = sqrt(diag(crossprod(resid(cox, "dfbeta")))), tolerance = 1e-6)
answer(then("summary cluster PID"), "coefficients", std_error = sqrt(diag(vcovCL(cox, votes$PID))), tolerance = 1e-6)
cox <- coxph(Surv(income, vote) ~ selfLR + educ, votes); script <- on_votes("fit survival(income, vote) ~ selfLR + educ")
new <- data.frame(selfLR = c(2, 6), educ = 3); risk <- predict(cox, new, se.fit = TRUE)
answer(then("predict at selfLR = (2, 6), educ = 3 level 95%"), "predictions", prediction = exp(risk$fit), low = exp(risk$fit - qnorm(0.975) * risk$se.fit), tolerance = 1e-6)
answer(then("predict at selfLR = (2, 6), educ = 3 time 20"), "predictions", prediction = summary(survfit(cox, new), times = 20)$surv, tolerance = 1e-6)

model(on_tips("fit tip ~ bspline(bill, 20, 40)"), curved <- lm(tip ~ bs(bill, knots = c(20, 40)), tips))
answer(on_tips("fit tip ~ bspline(bill, 20, 40)", "predict at bill = (1, 500)"), "predictions", prediction = suppressWarnings(predict(curved, data.frame(bill = c(1, 500)))))
profile <- MASS::boxcox(tip ~ bill + meal, data = tips, lambda = seq(0, 2, 1e-4), plotit = FALSE)
inside <- range(profile$x[profile$y > max(profile$y) - qchisq(0.95, 1) / 2])
answer(on_tips("fit tip ~ bill + meal", "boxcox"), "boxcox", lambda = profile$x[which.max(profile$y)], low = inside[1], high = inside[2], tolerance = 1e-3)

# Columns as ts(), scale(), bit64, haven, addNA() and a time zone leave them.
classes <- data.frame(series = ts(c(3, 5, 9), start = 2000))
classes$scaled <- scale(1:3)
classes$wide <- structure(c(10, 2000, 35) * 2^-1074, class = "integer64")
classes$coded <- structure(c(1, 99, 2), labels = c(m = 1, f = 2), na_values = 99, class = c("haven_labelled_spss", "haven_labelled"))
classes$gappy <- addNA(factor(c("b", NA, "a")))
classes$time <- as.POSIXct("2020-01-31 23:30", tz = "America/New_York")
classes$nested <- list(c(1, 2), 3, 4)
saveRDS(classes, "classes.rds")

writeLines(c("[", paste(vapply(answers, toJSON, "", auto_unbox = TRUE, digits = I(11), na = "null"), collapse = ",\n"), "]"), "answers.json")
