"""`gpufeat.audit`: what is in an archive and what is wrong with it, and the page that shows it."""
