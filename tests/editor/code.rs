//! Related code, symbol search and lenses.

use crate::support::*;

#[test]
fn imported_types_and_tests_go_along_once_in_each_language() {
    for (active, tests, files) in [
        (
            "src/app/main_view.rs",
            "tests/main_view.rs",
            "use crate::{other::x, shapes::{Used}};\n--- src/lib.rs\n--- src/shapes/mod.rs\npub use self::inner::Used;\n--- src/shapes/inner.rs\n/// WANTED\npub struct Used;\npub struct Spare;",
        ),
        (
            "pkg/app.py",
            "tests/test_app.py",
            "from .shapes import (\n  Used,\n)\n--- pkg/shapes.py\nclass Used: WANTED\nclass Spare: pass",
        ),
        (
            "src/pkg/app.py",
            "tests/pkg/test_app.py",
            "from pkg import shapes\nshapes.Used\n--- src/pkg/shapes.py\nclass Used: WANTED",
        ),
        (
            "src/app.ts",
            "src/__tests__/app.test.ts",
            "import { Used } from './shapes';\n--- src/shapes/index.ts\nexport * from './used.js';\n--- src/shapes/used.ts\nexport interface Used { WANTED: 1 }\ntype Spare = 1;",
        ),
        (
            "cmd/app.go",
            "cmd/app_test.go",
            "package a\nimport (\n\t\"m.invalid/x/shapes\"\n)\nvar a shapes.Used\n--- go.mod\nmodule m.invalid/x\n--- shapes/s.go\npackage shapes\ntype Used struct{ WANTED int }\ntype Spare int",
        ),
        (
            "lua/p/app.lua",
            "spec/app_spec.lua",
            "require('p.shapes')\n---@type p.Used\n--- lua/p/shapes.lua\n---@class p.Used\n---@field WANTED string\n\n---@class p.Spare",
        ),
        (
            "src/app.c",
            "test/test_app.c",
            "#include \"shapes.h\"\nUsed a;\n--- include/shapes.h\ntypedef struct { int WANTED; } Used;\nstruct Spare {};",
        ),
        (
            "src/main/java/p/App.java",
            "src/test/java/p/AppTest.java",
            "import p.s.Used;\n--- src/main/java/p/s/Used.java\nclass Used { int WANTED; }",
        ),
        (
            "lib/p/app.rb",
            "spec/p/app_spec.rb",
            "require_relative 'shapes'\nUsed.new\n--- lib/p/shapes.rb\nclass Used\n  WANTED\nend\nclass Spare; end",
        ),
    ] {
        let project = Project::new(&format!("--- {active}\n{files}\n--- {tests}\nTESTED"));
        // Not every build of Neovim has the parsers that its own filetype plugins need.
        let mut editor = Editor::with(&project, &[active], "filetype plugin off");
        editor.ask("one");
        ["WANTED", "TESTED"].iter().for_each(|part| has(project.model.prompt(), part));
        lacks(project.model.prompt(), "Spare");
        ["1 type from ", tests].iter().for_each(|part| has(editor.transcript(), part));
        editor.ask("two");
        ["WANTED", "TESTED"].iter().for_each(|part| lacks(project.model.prompt(), part));
    }
}

#[test]
fn denied_or_ignored_types_and_tests_stay_out() {
    let project = Project::new(
        "--- app.py\nfrom shapes import Used\nfrom local import Mine\n--- .gitignore\nlocal.py\n--- local.py\nclass Mine: HIDDEN\n--- shapes.py\nclass Used: HIDDEN\n--- test_app.py\nHIDDEN",
    );
    project.settings(json!({"permissions": {"deny": ["Read(shapes.py)", "Read(test_*)"]}}));
    Editor::open(&project, &["app.py"]).ask("about @Used");
    lacks(project.model.everything(), "HIDDEN");
}

#[test]
fn symbols_follow_the_disk_and_unsaved_text_and_can_be_visited_or_attached() {
    let project = Project::new("--- a.py\ndef first_thing(): pass");
    let mut editor = Editor::open(&project, &["a.py"]);
    editor.ex("call append(1, 'def unsaved_thing(): return 42')");
    editor.keys(":Misar<CR>/symbols unsth");
    editor.until_shown("a.py:2");
    editor.keys("<Tab><CR><CR>");
    editor.pick("unsaved_thing  a.py:2", 2);
    editor.until("getbufline('misar://input', 1) ==# ['@a.py#unsaved_thing ']");
    editor.until_state("idle");
    editor.keys("why<CR>");
    editor.until_said("Done.");
    has(project.model.prompt(), "return 42\n</definition>");
    project.write("deep/b.py", "\n\nclass OutsideThing: pass");
    editor.keys("<Esc>");
    editor.send("/symbols thing");
    editor.pick("Symbols", 3);
    editor.pick("OutsideThing", 1);
    editor.until("bufname() ==# 'deep/b.py' && line('.') == 3 && mode() ==# 'n'");
}

#[test]
fn lenses_are_drawn_for_the_screen_alone_and_run_by_key() {
    let project = Project::new("");
    project.write(
        "a.py",
        (0..500).map(|at| format!("\n# About {at}.\ndef f{at}():\n    return {at}\n")).collect::<String>(),
    );
    let mut editor = Editor::open(&project, &["a.py"]);
    editor.keys("i<Esc>");
    editor.until_shown("\\m  Explain · Fix · Refactor · Tests\n# About 0.");
    editor.keys("G");
    editor.until_shown("Tests\n# About 499.");
    let drawn = if is_neovim() {
        "nvim_buf_get_extmarks(0, nvim_get_namespaces()['misar.lenses'], 0, -1, {})"
    } else {
        "prop_list(1, {'end_lnum': -1})"
    };
    assert!(editor.eval(&format!("len({drawn})")).as_u64() < Some(10));
    assert!(project.logs().is_empty() && project.model.others().is_empty(), "typing opens no chat");
    editor.keys("\\mf");
    editor.until_said("Done.");
    has(project.model.prompt(), "# About 499.\ndef f499():\n    return 499\n</selection>");
    has(editor.transcript(), "Fix this code.");
    project.settings(json!({"codeLens": false}));
    editor.ask("again");
    editor.until(&format!("empty({drawn})"));
    editor.ex("let g:misar.codeLens = 1");
    editor.ask("once more");
    editor.until(&format!("!empty({drawn})"));
}

#[test]
fn undo_and_join_over_lenses_ghost_text_and_review_marks_do_no_harm() {
    let text = "import os\n\ndef b():\n    return 2\n\ndef a():\n    return 1\nclass C:\n    def m(self):\n        pass\n";
    for seed in seeds(3) {
        let (mut project, mut random) =
            (Project::new(&format!("--- s.py\n{text}")), fastrand::Rng::with_seed(seed));
        project.env.insert("MISAR_PROVIDER", "llamacpp".to_owned());
        project.model.route("/infill", document(json!({"content": "ghostly\n  more"})));
        project.model.script([says("Hello."), replaces("s.py", "return 2", "return 3\n    proposed")]);
        let mut editor =
            Editor::with(&project, &["s.py"], "set nofoldenable belloff=all shortmess+=s report=99");
        editor.ask("hi");
        editor.until_shown("Refactor");
        let mut meddle = |editor: &mut Editor| {
            for _ in 0..12 {
                let command = random.choice(["J", "J", "JJ", "dd", "x", "yyp"]).unwrap();
                editor.ex(&format!("silent! normal! {}G{command}", random.usize(1..9)));
                editor.ex("let &undolevels = &undolevels | doautocmd TextChanged");
                editor.screen();
                editor.ex("silent undo | doautocmd TextChanged");
            }
        };
        meddle(&mut editor);
        editor.keys("4GA");
        editor.until_shown("ghostly");
        editor.keys("gh<C-g>uo<Esc>uu");
        editor.until("mode() ==# 'n' && getline(4) ==# '    return 2'");
        editor.send("go");
        editor.until_shown("proposed");
        meddle(&mut editor);
        editor.ex("silent normal! 4Gdd");
        editor.ex("MisarReject");
        editor.until_state("idle");
        editor.keys("u");
        editor.until("getline(4) ==# '    return 2'");
        meddle(&mut editor);
        assert_eq!(editor.text(), text);
        assert!(
            eventually(|| !["ghostly", "    proposed"].iter().any(|mark| editor.screen().contains(mark))),
            "{}",
            editor.screen()
        );
        lacks(editor.messages(), "E967");
    }
}
