"""From a specification to its runs, each with a hash, and the record of what was resolved."""
