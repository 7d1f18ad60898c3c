// A mixture of normal distributions, told apart by the order of their means.
// mixture.json is simulated with shares 0.3, 0.5 and 0.2, means -3, 0 and 3.5, and sigma 0.9.
data {
  int<lower=1> K;
  int<lower=1> N;
  vector[N] y;
}
parameters {
  simplex[K] share;
  ordered[K] mu;
  real<lower=0> sigma;
}
model {
  vector[K] log_share = log(share);
  share ~ dirichlet(rep_vector(5, K));
  mu ~ normal(0, 5);
  target += lgamma(K + 1); // only one of the K! orders is allowed
  sigma ~ lognormal(0, 0.5);
  for (n in 1 : N) {
    vector[K] terms = log_share;
    for (k in 1 : K) {
      terms[k] += normal_lpdf(y[n] | mu[k], sigma);
    }
    target += log_sum_exp(terms);
  }
}
