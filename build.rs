fn main() {
    // The binary embeds these, and cargo would not notice a file that is added to one.
    for folder in ["plugin", "autoload", "lua"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
