//! Groups, loops and conditionals.

use super::super::syntax::{Node, Part, Simple, bare, is_name};
use super::{INVALID, Scanner};

impl Scanner<'_> {
    pub(super) fn compound(&mut self) -> Option<Node> {
        if self.rest().starts_with("((") {
            self.fail("arithmetic can run commands, and is not followed");
        }
        if self.eat("(") {
            let body = self.list();
            self.close();
            return Some(Node::Subshell(body.into()));
        }
        let keyword = self.keyword(&["{", "if", "for", "while", "until", "case", "[["])?;
        self.at += keyword.len();
        Some(match keyword {
            "{" => self.list_until("}"),
            "if" => self.conditional(),
            "for" => self.for_loop(),
            "case" => self.case(),
            "[[" => self.test(),
            _ => {
                let parts = vec![self.list_until("do"), self.list_until("done")];
                Node::While(Node::List(parts).into())
            }
        })
    }

    pub(super) fn close(&mut self) {
        if !self.eat(")") {
            self.fail("a parenthesis is never closed");
        }
    }

    fn expect(&mut self, keyword: &'static str) {
        self.skip_lines();
        if !self.eat_keyword(keyword) {
            self.fail(&format!("{INVALID}: `{keyword}` is missing"));
        }
    }

    fn list_until(&mut self, keyword: &'static str) -> Node {
        let list = self.list();
        self.expect(keyword);
        list
    }

    fn conditional(&mut self) -> Node {
        let mut branches = vec![(self.list_until("then"), self.list())];
        while self.eat_keyword("elif") {
            self.tally();
            branches.push((self.list_until("then"), self.list()));
        }
        if self.eat_keyword("else") {
            branches.push((Node::List(Vec::new()), self.list()));
        }
        self.expect("fi");
        Node::If(branches)
    }

    fn for_loop(&mut self) -> Node {
        self.skip_blanks();
        let name = bare(&self.word()).filter(|name| is_name(name)).map(String::from);
        if name.is_none() {
            self.fail("only `for NAME in WORDS` loops are followed");
        }
        self.expect("in");
        let mut values = Vec::new();
        self.skip_blanks();
        while self.at_word() {
            values.push(self.word());
            self.skip_blanks();
        }
        self.eat(";");
        self.expect("do");
        Node::For(name.unwrap_or_default(), values, self.list_until("done").into())
    }

    fn case(&mut self) -> Node {
        self.skip_blanks();
        let mut words = vec![self.word()];
        let mut branches = Vec::new();
        self.expect("in");
        loop {
            self.skip_lines();
            if self.keyword(&["esac"]).is_some() {
                break;
            }
            self.eat("(");
            loop {
                self.skip_blanks();
                words.push(self.word());
                self.skip_blanks();
                if !self.eat("|") {
                    break;
                }
            }
            self.close();
            branches.push(self.list());
            if !self.eat(";;") {
                break;
            }
        }
        self.expect("esac");
        Node::Case(words, branches)
    }

    /// `[[ … ]]`, in which operators are only words.
    fn test(&mut self) -> Node {
        self.bash_only = true;
        let mut words = vec![vec![Part::Quoted("[[".into())]];
        loop {
            self.skip_blanks();
            if self.eat_keyword("]]") {
                break;
            }
            if self.at_word() {
                words.push(self.word());
            } else if let Some(sign) = ["&&", "||", "(", ")", "<", ">"].iter().find(|s| self.eat(s))
            {
                self.tally();
                words.push(vec![Part::Quoted((*sign).into())]);
            } else {
                self.fail("a `[[` test is not understood");
                break;
            }
        }
        Node::Simple(Simple { words, ..Simple::default() })
    }
}
