//! Where offramp must differ from the reference: it runs out of memory, refuses C modules and survives any use of
//! the debug library, always with an ordinary error at worst.

use offramp::runtime::State;
use offramp::stdlib;

/// Runs `source` in a small heap, and fails with its error if it raises one.
fn run(source: &str) {
    let mut state = State::new();
    stdlib::open(&mut state).unwrap();
    state.heap.pace.limit = 8 << 20;
    let globals = state.globals.into();
    let chunk = stdlib::load_chunk(&mut state, source.as_bytes().into(), b"=test", b"t", globals).unwrap();
    if let Err(error) = state.try_call(chunk.map_err(String::from_utf8).unwrap().into(), &[]).unwrap() {
        panic!("{:?}", error.as_str().map(|message| message.to_text()));
    }
}

#[test]
fn running_out_of_memory_can_be_caught() {
    run(r#"
        local finalized = { __gc = function() end }
        for kind, grow in pairs {
          tables = function(old) return { old } end,
          array = function(old, n) old[n] = n return old end,
          hash = function(old, n) old[-n] = n return old end,
          strings = function(old, n) return { old, "key " .. n } end,
          text = function(old, n) return n == 1 and "x" or old .. old end,
          closures = function(old) return function() return old end end,
          coroutines = function(old) return { old, coroutine.create(print) } end,
          finalizers = function(old) return setmetatable({ old }, finalized) end,
          chunks = function(old) return { old, assert(load((" "):rep(5000))) } end,
        } do
          local _, message = pcall(function()
            local kept = {}
            for n = 1, 1e7 do kept = grow(kept, n) end
          end)
          assert(tostring(message):find("not enough memory"), kind)
          if kind == "finalizers" then collectgarbage() collectgarbage() end
          assert(#("x"):rep(1 << 21) == 1 << 21, kind)
        end"#);
}

#[test]
fn a_script_that_is_out_of_memory_can_let_go_of_it() {
    run(r#"
        local kept
        local function fill() while true do kept = { kept } end end
        for _ = 1, 3 do
          assert(select(2, pcall(fill)) == "not enough memory" and #("x"):rep(1000) == 1000)
          kept = nil
        end
        for _ = 1, 20 do assert(not pcall(fill)) end"#);
}

#[test]
fn no_way_of_using_memory_escapes_the_limit() {
    run(r#"
        local function refused(...) assert(select(2, pcall(...)) == "not enough memory") end
        local calls, text = 0, ("x"):rep(1e6)
        assert(select(2, xpcall(error, function()
          calls = calls + 1
          local kept
          while true do kept = { kept } end
        end)) == "not enough memory" and calls == 1)
        refused(package.searchpath, text, ("?;"):rep(100))
        warn("@on")
        refused(warn, text, text, text, text, text, text, text, text, text, text)
        -- One survivor keeps a whole page for objects of its own size.
        refused(function()
          local kept = {}
          for size = 50, 2000, 50 do
            local all = {}
            for i = 1, 2e6 // size do all[i] = text:sub(1, size) end
            for i = 1, #all, 2e4 // size do kept[#kept + 1] = all[i] end
          end
        end)"#);
}

#[test]
fn c_modules_are_refused_by_name() {
    run(r#"
        package.path, package.cpath = "", "/dev/null"
        local ok, message = pcall(require, "socket")
        assert(not ok and message:find("'socket'") and message:find("C modules are not supported"), message)
        assert(select(3, package.loadlib("libm.so", "sin")) == "absent")"#);
}

#[test]
fn a_loop_keeps_its_state_against_setlocal() {
    run(r#"
        local sum = 0
        for index = 1, 3 do
          for slot = 2, 4 do assert(debug.setlocal(1, slot, {}) == "(for state)") end
          sum = sum + index
        end
        assert(sum == 6)"#);
}

#[test]
fn hooks_may_overwrite_any_variable() {
    run(r#"
        local source = [[
          local function work(x, ...)
            local list, last = { x, y = x, ... }
            for index = 1, 3 do last = function() return index, x end end
            for key in pairs(list) do last = key end
            return setmetatable({}, { __index = list }), "a" .. x .. "b"
          end
          pcall(work, 1, 2)
          table.sort({ 3, 1, 2 }, function(a, b) return a < b end)
          string.gsub("abc", ".", function(letter) return letter end)
          return require("string")]]
        local values, finished = { 1, 2.5, "s", {}, type, false, function() end }, 0
        math.randomseed(1)
        for _ = 1, 300 do
          local thread = coroutine.create(load(source))
          debug.sethook(thread, function()
            local level, value = math.random(2, 3), values[math.random(#values + 1)]
            local info = debug.getinfo(level, "f")
            if not info then return end
            for index = -2, 12 do tostring((select(2, debug.getlocal(level, index)))) end
            if math.random(10) == 1 then debug.setlocal(level, math.random(-2, 12), value) end
            if math.random(50) == 1 then debug.setupvalue(info.func, math.random(2), value) end
          end, "crl", 1)
          if coroutine.resume(thread) then finished = finished + 1 end
        end
        assert(0 < finished and finished < 300, finished)"#);
}

#[test]
fn a_weak_cache_with_nothing_alive_stays_small() {
    let script = "local cache = setmetatable({}, { __mode = 'v' })
        for i = 1, 3e6 do
          cache[i] = { i }
          assert(i % 1000 > 0 or collectgarbage('count') < 40000)
        end";
    offramp::Vm::new(Default::default()).unwrap().run("test", script).unwrap();
}

#[test]
fn the_text_of_a_failed_substitution_counts_towards_a_collection() {
    let mut vm = offramp::Vm::new(offramp::Options { statistics: true, ..Default::default() }).unwrap();
    let script = "local text = ('x'):rep(200000) .. '$a $b'
        for _ = 1, 100 do pcall(string.gsub, text, '%$(%a)', function(name) return assert(name == 'a') and 1 end) end";
    vm.run("test", script).unwrap();
    assert!(vm.stats().unwrap().gc.minor_collections >= 10);
}

#[test]
fn objects_get_their_class_when_there_are_too_many_shapes() {
    let script = r#"
        local lines, kept, found = {}, {}, 0
        for bit = 0, 17 do lines[bit + 1] = ("if n >> %d & 1 == 1 then t.f%d = 1 end"):format(bit, bit) end
        local make = load("local n, t = ..., {} " .. table.concat(lines, " ") .. " return t")
        for n = 1, 140000 do kept[n] = make(n) end
        for _ = 1, 20000 do found = found + (setmetatable({}, { __index = { one = 1 } }).one or 0) end
        assert(found == 20000 and #kept > 0)"#;
    offramp::Vm::new(Default::default()).unwrap().run("test", script).unwrap();
}
