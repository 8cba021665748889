"""Human evaluation: blind sheets out, ratings back in."""
