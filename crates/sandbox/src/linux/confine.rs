//! The command's last steps before `execve`. They make system calls only: see the parent module.

use rustix::io::{self, Errno};
use rustix::process::{chdir, setrlimit};
use rustix::thread::{self, CapabilitySet, CapabilitySets};

use super::plan::Plan;
use super::report::{During, Failure};
use super::sys;
use crate::Step;

/// Returns only if the program was not started.
pub(super) fn and_execute(plan: &Plan) -> Failure {
    match confine(plan) {
        Ok(()) => Failure { step: None, index: None, errno: execute(plan) },
        Err(failure) => failure,
    }
}

fn confine(plan: &Plan) -> Result<(), Failure> {
    thread::set_no_new_privs(true).during(Step::Privileges)?;
    plan.rules.apply().during(Step::Landlock)?;
    for (resource, limit) in plan.limits {
        setrlimit(resource, limit).during(Step::Limits)?;
    }
    drop_capabilities().during(Step::Privileges)?;
    sys::install_filter(&plan.filter).during(Step::Seccomp)?;
    chdir(plan.cwd.as_c_str()).during(Step::WorkingDirectory)?;
    sys::set_signal_mask(0);
    Ok(())
}

fn drop_capabilities() -> io::Result<()> {
    sys::drop_bounding_capabilities()?;
    let none = CapabilitySet::empty();
    thread::set_capabilities(
        None,
        CapabilitySets { effective: none, permitted: none, inheritable: none },
    )
}

/// Searches as a shell does: a file that cannot be run is reported only if no later one can.
fn execute(plan: &Plan) -> Errno {
    let mut worst = Errno::NOENT;
    for candidate in &plan.candidates {
        match sys::execve(candidate, &plan.args, &plan.env) {
            Errno::NOENT | Errno::NOTDIR => {}
            Errno::ACCESS => worst = Errno::ACCESS,
            errno => return errno,
        }
    }
    worst
}
