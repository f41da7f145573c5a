//! Random programs from the files in `rules`, as trees that can be made smaller.
//!
//! A rule is a name, and under it its alternatives, one a line:
//!
//! ```text
//!   int: expression 4        the deeper in rules of this group, up to 4, the likelier the first alternative is
//!       4 ($int + $int)      a weight, then text with holes
//!       5 @2 ($call)         only for code of level 2 or more; `$call@1` would set the level inside the hole
//!   shift = << | >>          short for alternatives of equal weight
//! ```
//!
//! The first alternative is the simplest. `$id` is a number for labels, and `$newline` starts a line.
//!
//! Each program leaves out half of all alternatives and favours a few. It then does the same few things to the same
//! variables again and again, which finds more than a little of everything does.

use fastrand::Rng;
use std::collections::HashMap;

const RULES: &str = concat!(
    include_str!("rules/programs.txt"),
    include_str!("rules/statements.txt"),
    include_str!("rules/functions-and-tables.txt"),
    include_str!("rules/expressions.txt"),
);

/// A smaller program does too little, and a larger one may nest so many loops and calls that it takes seconds.
const PARTS: std::ops::Range<usize> = 60..700;

enum Piece {
    Text(&'static str),
    Hole { rule: &'static str, level: Option<u8> },
    Id,
    Newline,
}

struct Alternative {
    weight: u64,
    level: u8,
    pieces: Vec<Piece>,
}

#[derive(Default)]
struct Rule {
    group: Option<(&'static str, u64)>,
    alternatives: Vec<Alternative>,
}

pub struct Grammar(HashMap<&'static str, Rule>);

/// One use of a rule, with a child for each hole.
#[derive(Clone, PartialEq)]
pub struct Tree {
    rule: &'static str,
    alternative: usize,
    children: Vec<Tree>,
}

fn pieces(text: &'static str) -> Vec<Piece> {
    let mut parts = text.split('$');
    let mut pieces = Vec::from_iter(parts.next().map(Piece::Text));
    for part in parts {
        let (name, rest) = part.split_at(part.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(part.len()));
        let (level, rest) = leading_level(rest);
        pieces.push(match name {
            "id" => Piece::Id,
            "newline" => Piece::Newline,
            rule => Piece::Hole { rule, level },
        });
        pieces.push(Piece::Text(rest));
    }
    pieces
}

fn leading_level(text: &str) -> (Option<u8>, &str) {
    text.strip_prefix('@').map_or((None, text), |rest| (rest[..1].parse().ok(), &rest[1..]))
}

impl Rule {
    fn add_choices(&mut self, choices: &'static str) {
        let choice = |text: &'static str| Alternative { weight: 1, level: 0, pieces: pieces(text.trim()) };
        self.alternatives.extend(choices.split(" | ").map(choice));
    }

    fn add_line(&mut self, line: &'static str) {
        let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
        if let Ok(weight) = first.parse() {
            let (level, text) = leading_level(rest);
            self.alternatives.push(Alternative { weight, level: level.unwrap_or(0), pieces: pieces(text.trim()) });
        } else if first == "|" {
            self.add_choices(rest);
        } else {
            let last = self.alternatives.last_mut().expect("a line goes on from another");
            last.pieces.extend([Piece::Text(" ")].into_iter().chain(pieces(line)));
        }
    }
}

impl Alternative {
    fn holes(&self) -> impl Iterator<Item = (&'static str, Option<u8>)> {
        self.pieces.iter().filter_map(|piece| match *piece {
            Piece::Hole { rule, level } => Some((rule, level)),
            _ => None,
        })
    }
}

/// The state of making one program.
struct Growth<'a> {
    grammar: &'a Grammar,
    random: &'a mut Rng,
    weights: HashMap<&'static str, Vec<u64>>,
    /// The groups of the rules that are being expanded.
    open: Vec<&'static str>,
}

impl Growth<'_> {
    fn choose(&mut self, name: &'static str, level: u8) -> usize {
        let rule = &self.grammar.0[name];
        let depth = |group| self.open.iter().filter(|&&open| open == group).count() as u64;
        if rule.group.is_some_and(|(group, limit)| self.random.u64(..limit) < depth(group)) {
            return 0;
        }
        let weights = self.weights.entry(name).or_insert_with(|| {
            let mut factor = |index| if index == 0 { 1 } else { [0, 0, 0, 0, 1, 2, 2, 8][self.random.usize(..8)] };
            rule.alternatives.iter().enumerate().map(|(index, it)| it.weight * factor(index)).collect()
        });
        let weights = weights.iter().zip(&rule.alternatives).map(|(&weight, it)| weight * u64::from(it.level <= level));
        let fallback = usize::from(rule.alternatives[0].weight == 0 && rule.alternatives[1].level <= level);
        let mut left = self.random.u64(..weights.clone().sum::<u64>().max(1)) as i64;
        let is_reached = |weight: u64| {
            left -= weight as i64;
            left < 0
        };
        weights.into_iter().position(is_reached).unwrap_or(fallback)
    }

    fn grow(&mut self, name: &'static str, level: u8) -> Tree {
        let (rule, alternative, depth) = (&self.grammar.0[name], self.choose(name, level), self.open.len());
        self.open.extend(rule.group.map(|group| group.0));
        let holes = rule.alternatives[alternative].holes();
        let children = holes.map(|(hole, inside)| self.grow(hole, inside.unwrap_or(level))).collect();
        self.open.truncate(depth);
        Tree { rule: name, alternative, children }
    }
}

impl Grammar {
    pub fn new() -> Grammar {
        let mut rules: Vec<(&str, Rule)> = Vec::new();
        for line in RULES.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let mut rule = Rule::default();
            if line.starts_with(' ') {
                rules.last_mut().expect("a rule has begun").1.add_line(line.trim());
            } else if let Some((name, choices)) = line.split_once(" = ") {
                rule.add_choices(choices);
                rules.push((name, rule));
            } else {
                let (name, group) = line.split_once(": ").unwrap_or((line, ""));
                rule.group = group.split_once(' ').map(|(group, limit)| (group, limit.parse().unwrap()));
                rules.push((name, rule));
            }
        }
        Grammar(rules.into_iter().collect())
    }

    pub fn generate(&self, random: &mut Rng) -> Tree {
        let grow = || Growth { grammar: self, random, weights: HashMap::new(), open: Vec::new() }.grow("program", 3);
        std::iter::repeat_with(grow).find(|tree| PARTS.contains(&tree.size().0)).expect("the attempts never end")
    }

    pub fn text(&self, tree: &Tree) -> String {
        let mut text = String::new();
        self.write(tree, &mut text);
        text
    }

    fn write(&self, tree: &Tree, text: &mut String) {
        let (id, mut children) = (text.len(), tree.children.iter());
        for piece in &self.0[tree.rule].alternatives[tree.alternative].pieces {
            match piece {
                Piece::Text(words) => text.push_str(if text.ends_with('\n') { words.trim_start() } else { words }),
                Piece::Hole { .. } => self.write(children.next().expect("each hole has a child"), text),
                Piece::Id => text.push_str(&id.to_string()),
                Piece::Newline if text.ends_with('\n') => {}
                Piece::Newline => text.push('\n'),
            }
        }
    }

    fn simplest(&self, rule: &'static str) -> Tree {
        let children = self.0[rule].alternatives[0].holes().map(|(hole, _)| self.simplest(hole)).collect();
        Tree { rule, alternative: 0, children }
    }

    /// Replaces each part of `tree` by the simplest of its kind, or by a part of itself, while it still `fails`.
    pub fn shrink(&self, mut tree: Tree, mut fails: impl FnMut(&Tree) -> bool) -> Tree {
        loop {
            let (before, mut index) = (tree.clone(), 0);
            while let Some(&part) = tree.parts().get(index) {
                let inner = part.parts().into_iter().filter(|inner| inner.rule == part.rule).cloned();
                let smaller = [self.simplest(part.rule)].into_iter().chain(inner).filter(|it| it.size() < part.size());
                let found = smaller.map(|other| tree.replaced(part, &other)).find(&mut fails);
                tree = found.unwrap_or(tree);
                index += 1;
            }
            if tree == before {
                return tree;
            }
        }
    }
}

impl Tree {
    fn size(&self) -> (usize, usize) {
        (self.parts().len(), self.alternative)
    }

    /// Itself, and then all that is in it.
    fn parts(&self) -> Vec<&Tree> {
        [self].into_iter().chain(self.children.iter().flat_map(Tree::parts)).collect()
    }

    fn replaced(&self, old: &Tree, new: &Tree) -> Tree {
        if std::ptr::eq(self, old) {
            return new.clone();
        }
        Tree { children: self.children.iter().map(|child| child.replaced(old, new)).collect(), ..*self }
    }
}
