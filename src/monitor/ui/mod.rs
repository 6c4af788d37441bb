//! The web UI: HTML and SVG that the server draws, with no script.

mod causes;
mod diagram;
mod pages;
mod server;
mod site;
mod templates;
mod timeline;

pub use server::{Address, Server};
pub use site::Site;
