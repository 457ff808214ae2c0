"""The network-as-genome problem and the fitness protocol. Works on objects, with NumPy alone."""
