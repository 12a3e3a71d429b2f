use std::io::{ErrorKind, Read, Write};
use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};

use writgate_sandbox::{Command, Finding, Mechanism, support};

use crate::project::{PATIENCE, printed, python, skip};

const CONNECT: &str = "
import socket as s
def connect(family, address):
    try: s.socket(family).connect(address); print('connected')
    except (ConnectionRefusedError, PermissionError, FileNotFoundError): print('refused')
";

#[test]
fn the_loopback_interface_is_private() {
    let project = project!("python3");
    let host = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = host.local_addr().unwrap().port();
    let script = format!(
        "{CONNECT}\nat = ('127.0.0.1', {port}); connect(s.AF_INET, at)\n\
         own = s.create_server(at); connect(s.AF_INET, at); print(s.if_nameindex()[0][1])"
    );
    assert_eq!(python(&project.profile(), &script), "refused\nconnected\nlo");
    host.set_nonblocking(true).unwrap();
    assert_eq!(host.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn the_hosts_unix_sockets_are_out_of_reach_wherever_they_lie() {
    let project = project!("python3");
    project.put("../docs/file", "");
    let name = format!("writgate-sandbox-test-{}", std::process::id());
    let address = SocketAddr::from_abstract_name(&name).unwrap();
    let _abstract = UnixListener::bind_addr(&address).unwrap();
    UnixStream::connect_addr(&address).unwrap();
    let paths = ["in.sock", "../docs/read.sock", "../out.sock"];
    let _listeners = paths.map(|path| UnixListener::bind(project.path(path)).unwrap());
    let script = format!("{CONNECT}\nfor at in {paths:?} + ['\\0{name}']: connect(s.AF_UNIX, at)");
    assert_eq!(python(&project.profile().read("../docs"), &script), ["refused"; 4].join("\n"));
}

#[test]
fn a_command_can_use_its_own_unix_sockets() {
    let project = project!("python3");
    let support = support();
    let landlock = support.checks().iter().find(|check| check.mechanism == Mechanism::Landlock);
    if landlock.unwrap().finding != Finding::Works {
        return skip("this Landlock cannot tell Unix sockets apart");
    }
    let script = format!(
        "{CONNECT}\nfor at in ['own.sock', '/tmp/own.sock', '\\0own']:\n \
         own = s.socket(s.AF_UNIX); own.bind(at); own.listen(); connect(s.AF_UNIX, at)"
    );
    assert_eq!(python(&project.profile(), &script), ["connected"; 3].join("\n"));
}

#[test]
fn the_caller_serves_the_listener() {
    let project = project!("python3");
    let script = "import socket; c = socket.create_connection(('127.0.0.1', 3128)); \
                  c.sendall(b'ping'); print(c.makefile().read())";
    let command = Command::new("/usr/bin/python3").args(["-c", script]);
    let mut child = command.spawn(&project.profile().listen(3128)).unwrap();
    let (mut stream, _) = child.listener.take().unwrap().accept().unwrap();
    let mut request = [0; 4];
    stream.read_exact(&mut request).unwrap();
    assert_eq!(&request, b"ping");
    stream.write_all(b"pong").unwrap();
    drop(stream);
    assert_eq!(printed(child.output(PATIENCE, 100).unwrap()), "pong");
    assert!(Command::new("true").spawn(&project.profile()).unwrap().listener.is_none());
}
