"""Results in, figures out. Each function draws on the axis it is given, and returns its figure."""
