//! The files that are likely to hold secrets, by their names.

use globset::{Glob, GlobSet};
use std::path::Path;
use std::sync::LazyLock;

/// Matched against a file's name alone, which keeps sweeps over large trees cheap.
const NAMES: &str = ".env .env.* .env-* .env_* .envrc .envrc.* *.env .flaskenv .dev.vars .dev.vars.* \
    id_rsa* id_dsa* id_ecdsa* id_ed25519* *_rsa *_ed25519 *_ecdsa deploy_key deploy-key \
    *.pem *.key *.p8 *.p12 *.pfx *.pkcs12 *.ppk *.jks *.keystore *.keytab *.kdbx *.ovpn \
    *.tfstate *.tfvars *.tfvars.json *.pkrvars.hcl .terraformrc *.tfrc.json kubeconfig kubeconfig.* *.kubeconfig \
    .netrc _netrc .authinfo .npmrc .yarnrc.yml .pypirc .pgpass .my.cnf .mylogin.cnf .htpasswd .git-credentials \
    .dockercfg .s3cfg .boto rclone.conf .sentryclirc .vault-token .vault_pass* .vault-pass* vault_pass* vault-pass* \
    .secret .secrets .secrets.* *.secret *.secrets secret.txt secrets.txt key.properties keystore.properties \
    wp-config.php local.settings.json auth.json .mira.json .mcp.json \
    client_secret*.json service-account*.json service_account*.json serviceaccount*.json *-adminsdk-*.json";
/// Among a name's words, these make a file of data a secret.
const TELLING_WORDS: [&str; 3] = ["credentials", "secret", "secrets"];
const DATA_ENDINGS: [&str; 8] = ["json", "yaml", "yml", "toml", "ini", "conf", "properties", "csv"];
/// Names that say nothing without their folder.
const PATHS: [&str; 11] = [
    ".git/config",
    ".docker/config.json",
    ".bundle/config",
    ".m2/settings.xml",
    ".config/gh/hosts.yml",
    ".cursor/mcp.json",
    ".vscode/mcp.json",
    ".misar/mcp.json",
    ".misar/keys.json",
    ".misar/settings.local.json",
    ".mira/settings.local.json",
];
const FOLDERS: [&str; 7] = [".ssh", ".gnupg", ".aws", ".azure", ".kube", ".secrets", ".password-store"];
const BACKUP_ENDINGS: [&str; 7] = ["~", ".bak", ".backup", ".old", ".orig", ".save", ".copy"];
const SAMPLE_WORDS: [&str; 6] = ["example", "sample", "template", "dist", "pub", "schema"];
/// Source that is about secrets holds none, as in `id_rsa_test.go`.
const SOURCE_ENDINGS: [&str; 10] = ["rs", "go", "py", "rb", "js", "ts", "java", "c", "h", "md"];
/// Here `auth.json` holds the texts of a login page.
const TRANSLATIONS: [&str; 7] = ["locales", "locale", "i18n", "l10n", "lang", "translations", "messages"];

static NAME_PATTERNS: LazyLock<GlobSet> = LazyLock::new(|| {
    let globs = NAMES.split_whitespace().map(|name| Glob::new(name).expect("a valid glob"));
    GlobSet::new(globs).expect("valid globs")
});

pub fn is_secret(path: &Path) -> bool {
    let whole_name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let backed_up = BACKUP_ENDINGS.iter().find_map(|ending| whole_name.strip_suffix(ending));
    let name = backed_up.unwrap_or(&whole_name);
    let is_listed = has_secret_name(name, path)
        || lies_in(path, &FOLDERS)
        || PATHS.iter().any(|listed| listed.ends_with(name) && path.ends_with(listed));
    is_listed && !name.split(['.', '-', '_']).any(|word| SAMPLE_WORDS.contains(&word))
}

fn has_secret_name(name: &str, path: &Path) -> bool {
    if name == "credentials" {
        // A Python package or a Go folder may well be called so.
        return path.parent().is_some_and(is_hidden);
    }
    let (stem, ending) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_secret_data = DATA_ENDINGS.contains(&ending)
        && stem.split(['.', '-', '_']).any(|word| TELLING_WORDS.contains(&word));
    let is_source = SOURCE_ENDINGS.contains(&ending);
    (is_secret_data || (!is_source && NAME_PATTERNS.is_match(name)))
        && !(ending == "json" && lies_in(path, &TRANSLATIONS))
}

fn lies_in(path: &Path, folders: &[&str]) -> bool {
    path.iter().any(|part| folders.iter().any(|folder| part.eq_ignore_ascii_case(folder)))
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
