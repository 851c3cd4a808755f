//! The man page. It is one page, so the commands are described in it and not on pages of their own.

use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

pub fn page(command: Command) -> anyhow::Result<String> {
    let mut commands = Roff::default();
    commands.control("SH", ["COMMANDS"]);
    for each in command.get_subcommands() {
        let usage = each.clone().disable_help_flag(true).render_usage().to_string();
        commands.control("TP", []).text([bold(usage.replace("Usage:", "misar"))]);
        commands.text([roman(each.get_about().unwrap_or_default().to_string())]);
        for argument in each.get_arguments() {
            let name = argument
                .get_long()
                .map_or(argument.get_id().as_str().to_uppercase(), |long| format!("--{long}"));
            let help = argument.get_help().unwrap_or_default();
            commands.control("br", []).text([bold(name), roman(format!("  {help}"))]);
        }
    }
    let man = Man::new(command);
    let mut page = Vec::new();
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;
    commands.to_writer(&mut page)?;
    man.render_extra_section(&mut page)?;
    Ok(String::from_utf8(page)?)
}
