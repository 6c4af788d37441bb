//! XML text to and from Arrow.
