// A rating curve: discharge is a power of the stage above the level at which flow stops.
// rating.json is simulated with scale 6, exponent 1.8, datum 0.2 and sigma 0.08.
data {
  int<lower=1> N;
  vector[N] stage;
  vector<lower=0>[N] discharge;
}
parameters {
  real<lower=0> scale;
  real<lower=1, upper=3> exponent;
  real<upper=min(stage)> datum;
  real<lower=0> sigma;
}
model {
  scale ~ lognormal(1, 2);
  exponent ~ uniform(1, 3);
  datum ~ normal(0, 1) T[ , min(stage)];
  sigma ~ exponential(2);
  discharge ~ lognormal(log(scale) + exponent * log(stage - datum), sigma);
}
generated quantities {
  real at_three_metres = lognormal_rng(log(scale) + exponent * log(3 - datum), sigma);
}
