//! Writing a new skill's file.

use serde_json::json;

/// A new skill, as the wizard collects it.
pub struct Draft {
    pub name: String,
    pub description: String,
    pub trigger: String,
    pub body: String,
    pub paths: Vec<String>,
    pub commands: Vec<String>,
}

impl Draft {
    /// JSON is YAML too, and needs no thought about quoting.
    pub fn file_text(&self) -> String {
        let mut text = format!(
            "---\nname: {}\ndescription: {}\ntrigger: /{}\n",
            json!(self.name),
            json!(self.description),
            self.trigger
        );
        for (field, patterns) in [("path_patterns", &self.paths), ("bash_patterns", &self.commands)] {
            if !patterns.is_empty() {
                text += &format!("{field}: {}\n", json!(patterns));
            }
        }
        format!("{text}---\n\n{}\n", self.body)
    }
}
