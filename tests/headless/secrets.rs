//! Secrets stay out of what the model is sent.
