//! What goes to the model though nobody asked for it.
