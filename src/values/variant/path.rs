//! Paths into a variant, such as `$.items[0]['a b']`.

use parquet_variant::Variant;

pub enum Step {
    Key(String),
    Index(usize),
}

pub struct Path {
    pub text: String,
    pub steps: Vec<Step>,
}

impl Path {
    /// `$`, then any of `.name`, `['name']`, `["name"]` and `[0]`.
    pub fn parse(text: &str) -> Option<Self> {
        let (mut rest, mut steps) = (text.strip_prefix('$')?, Vec::new());
        while !rest.is_empty() {
            let quoted = |open, close| rest.strip_prefix(open)?.split_once(close);
            let (step, after) = if let Some(named) = rest.strip_prefix('.') {
                let (key, after) = named.split_at(named.find(['.', '[']).unwrap_or(named.len()));
                (Step::Key(Some(key).filter(|key| !key.is_empty())?.to_owned()), after)
            } else if let Some((key, after)) = quoted("['", "']").or(quoted("[\"", "\"]")) {
                (Step::Key(key.to_owned()), after)
            } else {
                let (digits, after) = quoted("[", "]").filter(|(it, _)| !it.starts_with('+'))?;
                (Step::Index(digits.parse::<i32>().ok()?.try_into().ok()?), after)
            };
            steps.push(step);
            rest = after;
        }
        Some(Self { text: text.to_owned(), steps })
    }

    pub fn find<'a>(&self, root: Variant<'a, 'a>) -> Option<Variant<'a, 'a>> {
        self.steps.iter().try_fold(root, |value, step| match step {
            Step::Key(key) => value.get_object_field(key),
            Step::Index(index) => value.get_list_element(*index),
        })
    }
}
