-- Opening, writing, seeking, buffering and closing files, and talking to commands.
local name = os.tmpname()

local function contents()
  local file <close> = assert(io.open(name, "rb"))
  return file:read("a")
end

for _, mode in ipairs({"r", "w", "a", "r+", "w+", "a+", "r+b"}) do
  io.open(name, "w"):write("0123456789"):close()
  local file = assert(io.open(name, mode))
  local start, first = file:seek(), file:read(2)
  file:seek("cur")
  local _, problem = file:write("ab")
  print(mode, start, first, problem, file:seek(), file:close(), contents())
end
for _, mode in ipairs({"", "rw", "+", "rb+", "x"}) do print(mode, pcall(io.open, name, mode)) end
print(io.open("absent/file", "w"))
print(pcall(io.output, "absent/file"))

do
  local file = io.open(name, "w+")
  print(file:write(1, " ", -2.5, " ", 1e100, " ", math.mininteger) == file, file:seek("set"), file:read("a"))
  print(file:seek("end", -3), file:read(1), file:seek("cur", -2), file:read(2), file:seek("set", 50), file:read(0))
  print(file:seek("set", -1))
  print(pcall(function() file:seek("middle") end))
  print(pcall(function() file:write("a", nil) end))
  print(pcall(function() file.write({}) end))
  print(io.type(file), tostring(file):match("^file %(0x%x+%)$") ~= nil, file:close())
  print(io.type(file), file, io.type({}), pcall(file.close, file))
end

for _, buffering in ipairs({"no", "line", "full"}) do
  local file = io.open(name, "w")
  file:setvbuf(buffering, 1024)
  file:write("a")
  local after_letter = #contents()
  file:write("\n")
  print(buffering, after_letter, #contents(), file:flush() and #contents(), file:close())
end

io.output(name)
print(io.write("by default") == io.output(), io.close(), contents())
print(pcall(io.write, "x"))
print(pcall(io.close))
io.output(io.stdout)
print(io.stdout:close())

local function forget() io.open(name, "w"):write("collected") end
forget()
collectgarbage()
print(contents())
for _ = 1, 5000 do assert(io.open(name)) end

do
  local file <close> = io.open(name, "w"):write("pending")
  local command = io.popen("cat " .. name .. "; exit 3")
  print(command:read("a"), command:close())
end
local sorter = io.popen("sort", "w")
print("before the command's output")
print(sorter:write("b\n", "a\n"):close())
print(io.popen("kill -9 $$"):close())
print(pcall(io.popen, "true", "rw"))

-- Seeks within what was read ahead, beyond it, and around writes.
do
  local file <close> = io.open(name, "w+")
  for i = 1, 5000 do file:write(("%04d "):format(i)) end
  for _, position in ipairs { 100, 150, 105, 50, 4140, 4145, 20000, 24995 } do
    print(file:seek("set", position), file:read(4), file:seek("cur", -9), file:read(4), file:seek())
  end
  print(file:seek("set", 10), file:read(5), file:seek("cur", 5))
  print(file:write("mark"):seek("set", 15), file:read(14), file:seek("cur", -100))
end
os.remove(name)
