"""What people look at: the three pages, the plots and the review sheet."""
