use writgate_sandbox::{Command, Error, Profile, Step};

#[test]
fn a_missing_program_is_not_a_failed_set_up() {
    let project = project!();
    project.put("text", "");
    for spawn in [Command::spawn, Command::dangerous_spawn_unsandboxed] {
        let error = spawn(&Command::new("no-such-program"), &project.profile()).unwrap_err();
        assert!(matches!(error, Error::NotFound(_)));
        assert!(error.to_string().starts_with("program `no-such-program` not found"));

        let error = spawn(&Command::new("./text"), &project.profile()).unwrap_err();
        assert!(matches!(error, Error::NotExecutable { .. }));
        assert!(error.to_string().starts_with("cannot run `./text`: Permission denied"));

        let error =
            spawn(&Command::new("true"), &Profile::new("/no/such").read_system()).unwrap_err();
        assert!(matches!(error, Error::Setup { step: Step::WorkingDirectory, .. }));
        assert!(error.to_string().starts_with("cannot enter the working directory `/no/such`"));
    }
}

#[test]
fn bad_input_is_refused_by_name_and_without_values() {
    let project = project!();
    let (profile, fine) = (|| project.profile(), || Command::new("true"));
    for (command, profile, message) in [
        (Command::new(""), profile(), "name is empty"),
        (fine().args(["secret\0"]), profile(), "argument 1 holds a NUL"),
        (fine(), Profile::new("relative"), "must be absolute"),
        (fine(), profile().hide("a\0b"), "holds a NUL"),
        (fine(), profile().env("A", "secret\0"), "the variable \"A\""),
        (fine(), profile().env("A=secret", ""), "the variable \"A\""),
        (fine(), profile().listen(0), "a port other than 0"),
        (fine(), profile().write("/"), "name the folders"),
        (fine(), (0..20_000).fold(profile(), |p, _| p.hide("a")), "at most 20000 paths"),
    ] {
        let error = command.spawn(&profile).unwrap_err();
        let text = error.to_string();
        assert!(matches!(error, Error::Invalid(_)));
        assert!(text.contains(message) && !text.contains("secret"), "{text}");
    }
}
