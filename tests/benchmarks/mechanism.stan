// The four-step enzyme in the coordinates and with the priors of Barr 2021.
functions {
  // The time per turnover at saturation, and 1 / (kcat/KM), from one side of the chain:
  // a are the rate constants that lead away from that side, b those that lead back.
  vector times(real a1, real a2, real a3, real a4, real b1, real b2, real b3) {
    real net3 = a3 * a4 / (b3 + a4);
    real net2 = a2 * net3 / (b2 + net3);
    return [1 / net2 + 1 / net3 + 1 / a4, (b1 + net2) / (a1 * net2)]';
  }
}
data {
  // kcat, km, kie_kcat and kie_kcat_over_km, each forward and then reverse; viscosity_slope,
  // partition_ratio, intermediate_fraction, keq.
  vector[12] value;
  vector[12] sd;
}
parameters {
  real<lower=0, upper=1e3> keq1, keq4;
  real<lower=value[1], upper=1e12> k2, k3, k4;
  real<lower=value[2], upper=1e12> k1r, k2r, k3r;
  real<lower=0, upper=500> Dk2, Dk3r;
  real<lower=0> beta;
}
transformed parameters {
  real k1 = keq1 * k1r;
  real k4r = k4 / keq4;
}
model {
  vector[2] f = times(k1, k2, k3, k4, k1r, k2r, k3r);
  vector[2] r = times(k4r, k3r, k2r, k1r, k4, k3, k2);
  vector[2] f_label = times(k1, k2 / Dk2, k3, k4, k1r, k2r, k3r);
  vector[2] r_label = times(k4r, k3r / Dk3r, k2r, k1r, k4, k3, k2);
  real keq = keq1 * keq4 * k2 * k3 / (k2r * k3r);
  value ~ normal([1 / f[1], 1 / r[1], f[2] / f[1], r[2] / r[1],
                  f_label[1] / f[1], r_label[1] / r[1], f_label[2] / f[2], r_label[2] / r[2],
                  (1 / k1 + 1 / (k4r * keq)) / f[2],
                  k2r * k1r / (k1r + k2) * (k3r + k4) / (k3 * k4),
                  1 / (1 + k2r / k2 + k3 / k3r), keq]', sd);
  [k2, k3, k4, k1r, k2r, k3r] ~ exponential(beta);
  beta ~ gamma(1, 1);
  keq4 ~ exponential(0.05);
  [Dk2, Dk3r] ~ lognormal(1, 0.5);
}
