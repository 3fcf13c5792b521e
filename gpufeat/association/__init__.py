"""`gpufeat.associate`: each feature is tested against an outcome."""
