//! Operations that the screen and the commands share.
