# Writes flats.sas7bdat, from made-up rows.
flats <- data.frame(
  cost = c(1250.5, -980.25, NA),
  view = c("None", "Café", ""),
  sold = as.Date(c("2024-03-01", NA, "1959-12-31")),
  took = hms::hms(c(60, 90000, 5))
)
haven::write_sas(flats, "flats.sas7bdat")
