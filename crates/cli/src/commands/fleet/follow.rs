//! The flags with which a sidecar follows a control plane.

use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use writgate_audit::PublicKey;
use writgate_runtime::{Kernel, PolicyChoice};
use writgate_server::internal::{Follower, Leader};

use crate::Error;
use crate::screen::{self, WARY};
use crate::settings::Settings;

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct Follow {
    /// Take the policy, and a fleet-wide halt, from this control plane
    #[arg(long, value_name = "URL", help_heading = HEADING, alias = "control-plane-url")]
    control_plane: Option<String>,
    /// The control plane's --auth-token
    #[arg(long, value_name = "TOKEN", help_heading = HEADING)]
    control_plane_token: Option<String>,
    /// Its public key, as it prints at start; repeatable
    #[arg(long, value_name = "HEX", help_heading = HEADING, value_delimiter = ',')]
    #[arg(alias = "control-plane-public-key")]
    control_plane_key: Vec<PublicKey>,
}

const HEADING: &str = "Control plane";

impl Follow {
    /// A follower that has a policy, if a control plane is named.
    pub(crate) async fn start(&self, settings: &Settings) -> Result<Option<Follower>, Error> {
        let keys = &self.control_plane_key;
        let (url, token) = match (&self.control_plane, &self.control_plane_token, keys.is_empty()) {
            (None, None, true) => return Ok(None),
            (Some(url), Some(token), false) => (url, token),
            _ => {
                return Err(Error::usage(
                    "--control-plane, --control-plane-token and --control-plane-key go together; \
                     the control plane prints all three when it starts",
                ));
            }
        };
        if settings.policy.is_some() {
            return Err(Error::usage("the control plane gives the policy; leave out --policy"));
        }
        let leader = Leader::new(url, token, keys.clone())?;
        let name = leader.name();
        let follower =
            Follower::start(leader, settings.home()?, settings.rooted().places()?).await?;
        if let Some(why) = follower.trouble() {
            let text = format!("using the last policy of the control plane at {name}, as {why}");
            screen::note(WARY, "warning", &text);
        }
        Ok(Some(follower))
    }
}

/// A change in what a sidecar has from its control plane.
pub(crate) struct News {
    pub(crate) policy: Option<PolicyChoice>,
    /// Why it may be behind.
    pub(crate) trouble: Option<String>,
}

/// Obeys the control plane now and from now on, and passes on the news. With no `follower`, none
/// ever comes.
pub(crate) async fn follow(
    follower: Option<Follower>,
    kernel: &Kernel,
) -> Result<UnboundedReceiver<News>, Error> {
    let (tell, news) = unbounded_channel();
    if let Some(mut follower) = follower {
        follower.obey(kernel).await?;
        // An order reaches this kernel's successors through the ledger.
        let kernel = kernel.clone();
        tokio::spawn(async move {
            let mut policy = None;
            loop {
                let trouble = follower.trouble().map(|why| format!("the control plane: {why}"));
                if tell.send(News { policy, trouble }).is_err() {
                    break;
                }
                policy = follower.changed(&kernel).await;
            }
        });
    }
    Ok(news)
}
