"""Every line of SQL, and the migrations."""
