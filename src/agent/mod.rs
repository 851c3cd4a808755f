//! Who answers the user.

pub mod native;
