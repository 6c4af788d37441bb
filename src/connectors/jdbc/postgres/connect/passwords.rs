//! The password file, for a login that was given no password.

use std::path::PathBuf;

/// The password on the first line that matches the host, the port, the database and the user.
pub fn find(wanted: [&str; 4]) -> Option<String> {
    let named = std::env::var_os("PGPASSFILE").filter(|path| !path.is_empty());
    let path = named.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".pgpass")))?;
    let text = std::fs::read_to_string(path).ok()?;
    text.lines().filter(|line| !line.starts_with('#')).find_map(|line| {
        let fields = fields(line);
        let matches = fields.iter().zip(wanted).all(|(field, it)| field == "*" || field == it);
        fields.get(wanted.len()).filter(|_| matches).cloned()
    })
}

/// A backslash makes a colon or another backslash part of its field.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut rest) = (Vec::new(), String::new(), line.chars().peekable());
    while let Some(next) = rest.next() {
        match next {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(rest.next_if(|c| matches!(c, ':' | '\\')).unwrap_or(next)),
            _ => field.push(next),
        }
    }
    fields.push(field);
    fields
}
