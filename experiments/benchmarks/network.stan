// The one-layer tanh network under the hierarchical prior, every variance integrated out.
functions {
  real group_log_density(real sum_of_squares, real count, real scale) {
    return -0.5 * (0.1 + count) * log(0.1 * scale + sum_of_squares);
  }
}
data {
  int rows_, inputs, nodes;
  matrix[rows_, inputs] x;
  vector[rows_] y;
}
transformed data {
  matrix[rows_, inputs + 1] x_and_one = append_col(x, rep_vector(1, rows_));
}
parameters {
  matrix[inputs, nodes] w;
  row_vector[nodes] b;
  vector[nodes] v;
  real c;
}
model {
  vector[rows_] residuals = y - c - tanh(x_and_one * append_row(w, b)) * v;
  target += group_log_density(dot_self(residuals), rows_, 0.01);
  target += group_log_density(dot_self(to_vector(w)), inputs * nodes, 0.01);
  target += group_log_density(dot_self(b), nodes, 0.01);
  target += group_log_density(dot_self(v), nodes, inv_square(100.0 * nodes));
  c ~ std_normal();
}
