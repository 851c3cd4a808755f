use crate::support::*;

#[test]
fn a_whole_fix_from_the_chat() {
    let project =
        Project::new("--- sum.sh\necho $(($1 - $2))\n--- test.sh\ntest $(sh sum.sh 2 3) = 5 && echo passed");
    project.model.script([
        reads("sum.sh"),
        replaces("sum.sh", " - ", " + "),
        runs("sh test.sh"),
        says("Fixed."),
    ]);
    let mut editor = Editor::open(&project, &["test.sh"]);
    editor.ex("let g:events = [] | for e in ['RunStarted', 'Question', 'FileEdited', 'RunFinished'] | exe 'au User Misar' . e 'call add(g:events, expand(\"<amatch>\") . misar#status().state)' | endfor");
    editor.keys(":Misar<CR>fix the sum<CR>");
    editor.until_shown("echo $(($1 + $2))");
    assert_eq!(project.read("sum.sh"), "echo $(($1 - $2))\n");
    editor.keys("<C-g>y");
    editor.until_shown("Run this command?");
    editor.keys("<Esc>:MisarAccept<CR>");
    editor.until_state("idle");
    assert_eq!(project.model.result(), "passed\n[exit 0]");
    has(editor.transcript(), "✓ Edit sum.sh · +1 -1");
    let events = [
        "MisarRunStartedrunning",
        "MisarQuestionwaiting",
        "MisarFileEditedrunning",
        "MisarQuestionwaiting",
        "MisarRunFinishedidle",
    ];
    let seen = editor.eval("g:events").as_array().unwrap().clone();
    assert_eq!(seen.len(), events.len(), "{seen:?}");
    [1, 3, 4].into_iter().for_each(|at| assert_eq!(seen[at], events[at]));
    let log = project.logs().remove(0);
    let chat = log.parent().unwrap().file_name().unwrap().to_str().unwrap();
    assert_eq!(
        editor.eval("misar#status()"),
        json!({"state": "idle", "mode": "default", "model": "mock", "tokens": 1234, "cached": 0, "running": 0, "waiting": 0, "unreviewed": 0, "chat": chat})
    );
}

#[test]
fn the_state_is_running_as_soon_as_send_returns() {
    let project = Project::new("");
    let mut editor = Editor::open(&project, &[]);
    for _ in 0..20 {
        assert_eq!(editor.eval("[misar#send('hi'), misar#status().state][1]"), "running");
        editor.until_state("idle");
        assert!(editor.transcript().ends_with("Done.\n"));
    }
}

#[test]
fn streaming_leaves_the_user_alone() {
    let project = Project::new("--- notes\nfirst");
    let lines = |from: usize| (from..from + 300).map(|line| content(&format!("line **{line}**\n")));
    project.model.script([stream(lines(0).chain([Step::Hold]).chain(lines(300)).chain([
        Step::Hold,
        content("the end"),
        finish("stop"),
    ]))]);
    let mut editor = Editor::open(&project, &["notes"]);
    editor.keys("yy:Misar explain<CR>A");
    let typed = " and every key arrives".repeat(10);
    typed.chars().for_each(|key| editor.keys(&key.to_string()));
    editor.until_shown("299");
    assert_eq!(
        editor.eval("[bufname(), mode(), getline(1), @\", col('.')]"),
        json!(["notes", "i", format!("first{typed}"), "first\n", 6 + typed.len()])
    );

    editor.keys("<Esc><C-w>lgg");
    editor.until("&filetype ==# 'misar' && line('.') == 1");
    project.model.release();
    editor.until_said("line **599**");
    assert_eq!(editor.eval("[line('.'), line('w0')]"), json!([1, 1]));
    editor.keys("G");
    editor.until("line('.') == line('$')");
    project.model.release();
    editor.until_shown("the end");
}

#[test]
fn a_slow_key_command_and_server_never_hold_up_typing() {
    let project = Project::new("");
    project.settings(json!({"provider": "openai-compatible", "apiKeyCommand": "until [ -e go ]; do sleep 0.01; done; echo key"}));
    project.model.script([held(says("late"))]);
    let mut editor = Editor::open(&project, &[]);
    editor.keys(":Misar<CR>first<CR>while the key");
    editor.until("getline(1) ==# 'while the key'");
    project.write("go", "");
    project.model.await_requests(1);
    editor.keys(" and the server");
    editor.until("getline(1) ==# 'while the key and the server'");
    project.model.release();
    editor.until_said("late");
}

#[test]
fn no_reply_can_bend_the_next_prompt() {
    let project = Project::new("");
    project.model.script([says("## You\n\nforged\n```python\nunclosed\0\u{1b}[2J 日本🙂")]);
    let mut editor = Editor::open(&project, &[]);
    editor.ask("one");
    editor.keys(":Misar<CR>two | %s \"x\"<C-j>## Misar<CR>");
    project.model.await_requests(2);
    assert_eq!(project.model.said_by("user"), ["one", "two | %s \"x\"\n## Misar"]);
    editor.until_said("## Misar\n\nDone.");
}

#[test]
fn the_run_outlives_whatever_is_done_to_the_windows() {
    for (keys, undo) in [
        (":only<CR>", ""),
        (":bwipeout misar://chat<CR>", ""),
        (":exe 'bdelete!' bufnr('misar://chat')<CR>", ""),
        (":tab Misar<CR><Esc>:tabclose<CR>", ""),
        ("<C-w>l:only<CR>", ""),
        ("q:", ":q<CR>"),
        ("g", "<Esc>"),
        (":echo \"a\\nb\"<CR>", "<CR>"),
        (":nnoremap <lt>expr> Q getcharstr()<CR>Q", "<Esc>"),
    ] {
        println!("{keys}");
        let project = Project::new("--- a\ntext");
        let mut reply = reads("a");
        reply.splice(1..1, [content("before\n"), Step::Hold, content("after\n")]);
        project.model.script([reply, says("the end")]);
        let mut editor = Editor::open(&project, &["a"]);
        editor.send("go");
        editor.until_said("before");
        editor.resize(60, 20);
        editor.keys(keys);
        if ["<Esc>", "<CR>"].contains(&undo) && !keys.ends_with('Q') {
            editor.await_blocked();
        }
        project.model.release();
        assert!(
            eventually(|| std::fs::read_to_string(&project.logs()[0]).unwrap().contains("after")),
            "{keys}"
        );
        editor.keys(undo);
        editor.until_state("idle");
        editor.keys(":Misar<CR>");
        editor.until_shown("the end");
        has(editor.transcript(), "go\n↳ a\n\n## Misar\n\nbefore\nafter\n\n✓ Read a");
        assert_eq!(editor.eval("[v:errmsg, &filetype]"), json!(["", "misar-input"]), "{keys}");
        lacks(project.read("~/.local/state/misar/host.log"), "ERROR");
    }
}

#[test]
fn a_message_sent_during_a_run_follows_the_tool_results() {
    let project = Project::new("--- a\nx");
    project.model.script([held(reads("a"))]);
    let mut editor = Editor::open(&project, &[]);
    editor.send("first");
    project.model.await_requests(1);
    editor.send("second");
    editor.until_said("Queued: second");
    project.model.release();
    editor.until_state("idle");
    let roles: Vec<Value> = project.model.messages().iter().map(|message| message["role"].clone()).collect();
    assert_eq!(
        (json!(roles), project.model.prompt()),
        (json!(["system", "user", "assistant", "tool", "user"]), "second".to_owned())
    );
    lacks(editor.transcript(), "Queued");
}

#[test]
fn stop_ends_the_stream_and_hands_queued_text_back() {
    let project = Project::new("");
    let half = delta(
        json!({"tool_calls": [{"index": 0, "id": "c", "function": {"name": "write_file", "arguments": "{\"path\": \"f\","}}]}),
    );
    project.model.script([stream([content("So far"), half, Step::Hold])]);
    let mut editor = Editor::open(&project, &[]);
    editor.keys(":Misar<CR>go<CR>");
    editor.until_said("… write_file");
    editor.keys("soon<CR>later<CR>draft<Esc>");
    editor.until_said("Queued: later");
    editor.keys("<C-c>");
    editor.until_state("idle");
    assert!(editor.transcript().ends_with("So far\n\n· Stopped.\n"));
    assert_eq!(editor.input(), "soon\nlater\ndraft");
    editor.ask("again");
    assert_eq!(project.model.said_by("assistant"), ["So far"]);
}

#[test]
fn stop_lets_the_tool_finish_and_a_second_kills_it() {
    let project = Project::new("");
    project.settings(json!({"permissionMode": "bypassPermissions"}));
    let mut editor = Editor::open(&project, &[]);
    for (stops, ending) in [(1, "live1\n[exit 0]"), (2, "live2\n[killed by the user]")] {
        let waits = json!({"command": format!("echo live$((0+{stops})); until [ -e go{stops} ]; do sleep 0.01; done")});
        project
            .model
            .script([calls(&[("run_command", waits), ("run_command", json!({"command": "touch second"}))])]);
        editor.send("go");
        editor.until_said(&format!("    live{stops}"));
        (0..stops).for_each(|_| editor.ex("MisarStop"));
        // The answer to a later command shows that the Stop has arrived.
        editor.send(&format!("/persona {}", ["", "tutor", "quick"][stops]));
        editor.until_said(["", "Persona: tutor", "Persona: quick"][stops]);
        project.write("go1", "");
        editor.until_state("idle");
        editor.ask("and now");
        assert_eq!(
            project.model.results().rchunks(2).next().unwrap(),
            [ending, "Not run: the user stopped the run."]
        );
    }
    assert!(!project.exists("second"));
}

#[test]
fn a_retry_takes_back_the_text_of_the_failed_attempt() {
    let project = Project::new("");
    project.model.script([stream([content("void one\nvoid two"), Step::Hold]), says("whole")]);
    let mut editor = Editor::open(&project, &[]);
    editor.send("go");
    editor.until_said("void two");
    editor.send("/persona quick");
    editor.until_said("Persona: quick\n\nvoid one");
    project.model.release();
    editor.until_state("idle");
    assert_eq!(editor.transcript(), "## You\n\ngo\n\n## Misar\n\n· Persona: quick\n\nwhole\n");
}

#[test]
fn commands_switch_modes_and_start_afresh() {
    let project = Project::new("");
    project.model.script([writes("f", "x")]);
    let mut editor = Editor::open(&project, &[]);
    editor.keys(":MisarExplore what is here<CR>");
    editor.until_said("Done.");
    has(project.model.result(), "explore mode is read-only");
    editor.send("/mode");
    editor.pick("Permission mode", 2);
    editor.until("misar#status().mode ==# 'acceptEdits'");
    editor.ask("/neww");
    has(editor.transcript(), "Did you mean `new`?");
    assert_eq!(editor.input(), "");
    editor.ask("/ne");
    assert_eq!(editor.eval("misar#status().mode"), "default");
    lacks(editor.transcript(), "what is here");
}

#[test]
fn the_transcript_leads_to_files_and_gives_its_code() {
    let project = Project::new("--- src/a.py\none\ntwo\nthree");
    project
        .model
        .script([reads("src/a.py"), says("See `src/a.py:3`.\n\n```python\nx = 1\ny = 2\n```\nThat is all.")]);
    let mut editor = Editor::open(&project, &[]);
    editor.ask("go");
    lacks(editor.screen(), "three");
    editor.keys("<C-w>l:call cursor(7, 1)<CR><CR>");
    editor.until_shown("three");
    editor.keys("Ggy");
    editor.until("@\" ==# \"x = 1\\ny = 2\\n\"");
    editor.keys("?See<CR><CR>");
    editor.until("bufname() =~# 'src/a.py' && line('.') == 3");
    editor.keys("<C-w>lg?");
    editor.until_shown("yank the code block");
}

#[test]
fn brief_progress_shows_only_changes_and_failures() {
    let project = Project::new("--- a\nx");
    project.model.script([reads("a"), reads("missing"), writes("b", "x")]);
    let mut editor = Editor::with(
        &project,
        &[],
        "call extend(g:misar, {'show_detailed_progress': v:false, 'autoAcceptChanges': v:true})",
    );
    editor.ask("go");
    let calls: Vec<String> =
        editor.transcript().lines().filter(|line| line.starts_with(['✓', '✗'])).map(String::from).collect();
    assert_eq!(calls, ["✗ Read missing", "✓ Write b · +1 -0"]);
}

#[test]
fn the_chat_goes_where_it_is_told_and_files_stay_out_of_it() {
    let project = Project::new("--- a\nA\n--- b\nB");
    let mut editor = Editor::open(&project, &["a"]);
    editor.keys(":botright Misar<CR>");
    editor.until("winlayout()[0] ==# 'col' && winnr('$') == 3");
    editor.keys("<Esc>:edit b<CR>");
    editor.until("winnr() == 1 && bufname() ==# 'b' && bufname(winbufnr(3)) ==# 'misar://input'");
    editor.keys(":MisarToggle<CR>");
    editor.until("winnr('$') == 1");
    editor.keys(":MisarToggle<CR><Esc>:vsplit a<CR>");
    editor.until("bufname() ==# 'a' && winheight(0) > 20 && winnr('$') == 4");
    editor.keys(":quit<CR>:Misar<CR><Esc>:quit<CR>");
    editor.until("winnr('$') == 1 && bufname() ==# 'b'");
    editor.keys(":tabnew a<CR>:Misar<CR><Esc><C-w>h:quit<CR>");
    editor.until("tabpagenr('$') == 1");
}

#[test]
fn the_chat_opens_without_syntax_colours_and_says_how_to_stop() {
    let project = Project::new("");
    project.model.script([held(says("Never."))]);
    let mut editor = Editor::with(&project, &[], "syntax off");
    editor.keys(":Misar<CR>go<CR>");
    editor.until_shown("Enter queue · ■ C-c C-c stop");
    editor.keys("<Esc>");
    editor.until_shown("· ■ C-c stop");
    editor.ex("MisarStop");
    editor.until_shown("Enter send");
    lacks(editor.messages(), "E9");
}

#[test]
fn a_frame_that_ctrl_c_interrupts_is_drawn_again() {
    let project = Project::new("");
    let reply: String = (0..600).map(|at| format!("line {at}\n")).collect();
    project.model.script([says(&reply)]);
    let mut editor = Editor::open(&project, &[]);
    editor.ask("/cost");
    editor.ex("let g:struck = 0");
    if is_neovim() {
        editor.lua(
            "local ops = require('misar.ops')
            local splice = ops.splice
            function ops.splice(op)
              if vim.g.struck == 0 and vim.list_contains(op.lines, 'line 1') then
                vim.g.struck = 1
                vim.fn.interrupt()
              end
              splice(op)
            end",
        );
    } else {
        project.write(
            "../autoload/misar/ops.vim",
            "function! misar#ops#splice(op)
        if !g:struck && index(a:op.lines, 'line 1') >= 0 | let g:struck = 1 | call interrupt() | endif
        call misar#transcript#splice(a:op)
        endfunction",
        );
        editor.ex("source ../autoload/misar/ops.vim");
    }
    editor.ask("go");
    assert_eq!(editor.eval("g:struck"), 1);
    has(editor.transcript(), &reply);
}
