//! The MCP proxy.

mod install;
mod pins;
mod proxy;
mod sandbox;

use crate::screen::Screen;
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Guard an MCP server, by standing between it and its client
    #[command(override_usage = "writgate mcp [OPTIONS] -- <CMD>...
       writgate mcp [OPTIONS] <--url <URL>|--config <FILE>|--builtin>
       writgate mcp <COMMAND>")]
    #[command(after_help = "Examples:
  writgate mcp -- npx -y @modelcontextprotocol/server-filesystem ~/project
  writgate mcp --name mail --url https://mcp.example.org/mcp
  writgate mcp install claude-desktop")]
    Mcp(Box<Args>),
}

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    proxy: proxy::Args,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Wrap the servers in a client's configuration, and keep a backup
    #[command(after_help = "Example:\n  writgate mcp install cursor")]
    Install(install::Install),
    /// Take the proxy out of a client's configuration again
    #[command(alias = "restore", after_help = "Example:\n  writgate mcp uninstall cursor")]
    Uninstall(install::Target),
    /// Show the pinned tools, how any has changed, and any hidden text
    #[command(alias = "diff", after_help = "Example:\n  writgate mcp pins mail")]
    Pins {
        /// Only this server's
        server: Option<String>,
    },
    /// Pin a server's changed tools anew, once you have seen the difference
    #[command(after_help = "Example:\n  writgate mcp accept mail send_email")]
    Accept {
        /// As `mcp pins` shows it
        server: String,
        /// Only this tool
        tool: Option<String>,
    },
}

pub(crate) async fn run(
    settings: &Settings,
    command: Command,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let Command::Mcp(args) = command;
    match args.action {
        None => proxy::run(settings, args.proxy, screen).await,
        Some(Action::Install(install)) => install::install(settings, &install, screen),
        Some(Action::Uninstall(target)) => install::uninstall(&target, screen),
        Some(Action::Pins { server }) => pins::list(settings, server.as_deref(), screen).await,
        Some(Action::Accept { server, tool }) => {
            pins::accept(settings, &server, tool.as_deref(), screen).await
        }
    }
}
