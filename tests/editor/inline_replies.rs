//! Finding an inline edit's new text in the model's reply.
