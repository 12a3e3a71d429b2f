use std::os::unix::fs::symlink;

use writgate_sandbox::Profile;

use crate::project::{fails, works};

#[test]
fn only_granted_paths_exist() {
    let project = project!();
    project.put("../outside/file", "outside");
    project.put("../docs/file", "docs");
    project.put("../one é file", "one");
    symlink("../outside/file", project.path("link")).unwrap();
    let profile = project.profile().read("../docs").read("../one é file").read("/no/such/path");
    assert_eq!(works(&profile, "cat ../docs/file '../one é file'"), "docsone");
    assert_eq!(works(&profile, "pwd"), project.path("").canonicalize().unwrap().to_str().unwrap());
    for path in ["../outside/file", "link", "/proc/self/root$PWD/../outside/file", "/etc/shadow"] {
        fails(&profile, &format!("cat {path}"), "No such file");
    }
}

#[test]
fn writes_land_only_in_writable_paths() {
    let project = project!();
    project.put("../docs/file", "docs");
    project.put("../docs/out/keep", "");
    project.put("../log", "");
    let profile = project.profile().read("../docs").write("../docs/out").write("../log");
    works(&profile, "mkdir a; echo 1 > a/f; ln a/f g; echo 2 > ../docs/out/f; echo 3 >> ../log");
    assert_eq!(
        ["g", "../docs/out/f", "../log"].map(|name| project.get(name)),
        ["1\n", "2\n", "3\n"]
    );
    for script in ["echo x > ../docs/file", "rm ../docs/file", "chmod 0 ../docs/file", "mkdir /new"]
    {
        fails(&profile, script, "Read-only file system");
    }
    fails(&profile, "ln ../docs/file alias", "cross-device");
    assert_eq!(project.get("../docs/file"), "docs");
}

#[test]
fn scratch_folders_are_private_and_devices_work() {
    let project = project!();
    project.put("../home/token", "secret");
    project.put("../home/tools/tool", "tool");
    let profile = project.profile().scratch("../home").read("../home/tools").scratch("/not/there");
    let script = "touch $TMPDIR/f /dev/shm/f /not/there/f ../home/cache; ls ../home; \
                  head -c 1 /dev/urandom > /dev/null; cat ../home/tools/tool > /dev/stdout";
    assert_eq!(works(&profile, script), "cache\ntools\ntool");
    assert!(!project.path("../home/cache").exists());
    fails(&profile, "cat $TMPDIR/f", "No such file");
}

#[test]
fn a_folder_reached_through_links_keeps_both_names() {
    let project = project!();
    project.put("file", "here");
    symlink("work", project.path("../first")).unwrap();
    symlink(project.path("../first"), project.path("../second")).unwrap();
    symlink("loop", project.path("../loop")).unwrap();
    let profile = Profile::new(project.path("../second")).read_system().write(".").read("../loop");
    assert_eq!(works(&profile, "cat file ../first/file ../second/file"), "hereherehere");
}

#[test]
fn a_link_made_by_one_command_grants_nothing_to_the_next() {
    let project = project!();
    project.put("../outside/file", "outside");
    let profile = project.profile().write("build").read("vendor");
    works(&profile, "ln -s ../outside build; ln -s ../outside vendor");
    fails(&profile, "cat build/file || cat vendor/file", "No such file");
    assert_eq!(works(&profile.read("../outside"), "cat vendor/file"), "outside");
}

#[test]
fn the_whole_host_can_be_readable() {
    let project = project!();
    project.put(".env", "secret");
    let profile = project.profile().read("/").hide(".env");
    works(&profile, "ls /var > listing; touch /tmp/private");
    fails(&profile, "cat .env", "Permission denied");
}

#[test]
fn the_environment_is_only_what_the_profile_sets() {
    let project = project!();
    let profile = project.profile().env("GREETING", "a=b c").env("PATH", "/usr/bin");
    let env = crate::project::run(&profile, &writgate_sandbox::Command::new("env"));
    assert_eq!(crate::project::printed(env), "GREETING=a=b c\nPATH=/usr/bin\nTMPDIR=/tmp");
    assert!(!format!("{profile:?}").contains("a=b"));
    fails(&profile, "cat /proc/1/environ || cat /proc/1/cmdline", "/proc/1/cmdline");
    assert_eq!(works(&profile, "echo /proc/[0-9]*"), "/proc/2");
}
