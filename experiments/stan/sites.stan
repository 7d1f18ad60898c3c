// Counts at several sites: a Poisson regression with an effect for each site.
// sites.json is simulated with intercept 1, slopes 0.4, -0.3 and 0.1, and spread 0.5.
data {
  int<lower=1> N;
  int<lower=1> K;
  int<lower=1> J;
  matrix[N, K] x;
  array[N] int<lower=1, upper=J> site;
  array[N] int<lower=0> count;
}
parameters {
  real intercept;
  vector[K] slope;
  real<lower=0> spread;
  vector[J] standard;
}
transformed parameters {
  vector[J] effect = spread * standard;
}
model {
  intercept ~ normal(0, 3);
  slope ~ normal(0, 1);
  spread ~ normal(0, 1) T[0, ];
  standard ~ std_normal();
  count ~ poisson_log(intercept + x * slope + effect[site]);
}
