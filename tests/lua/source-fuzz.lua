-- Damages a sample of the whole syntax and loads it. Every message goes into a digest.
-- Given a number of rounds and a seed, it prints each message instead, for comparing with another implementation.
local verbose = arg and tonumber(arg[1])
local rounds, random = verbose or 3000, math.random
math.randomseed(verbose and tonumber(arg[2]) or 1)

local SAMPLE = [==[
local limit <const>, file <close> = 0x1p4, nil
local function walk(node, ...)
  for key, value in pairs(node) do
    if type(value) == "table" then walk(value, key, ...) elseif not value then goto skip else break end
    ::skip::
  end
  return select("#", ...), { n = 1; [2] = 3.5e-2, 'a\z   b\x41\65\u{20AC}\n', [[long]], ... }
end
function a.b.c:method(x) self[x], y = -x ^ 2 // 3 % 4, ~x << 1 | 2 & 3 end --[=[ comment ]=]
repeat local i = #walk{} .. "x" until i <= limit and i ~= 1 or f "s" :g(1)
while true do for i = 1, limit, 2 do t[i] = function() return i, limit end end end
]==]

local words = {}
for word in ([[( ) { } [ ] = == , ; : :: . .. ... < > <const> <close> - ~ # " ' \ \u{ \x [=[ ]=] --[=[ -- 0x 1e 3. limit
  and break do else elseif end for function goto if in local nil not repeat return then until while]]):gmatch "%S+" do
  words[#words + 1] = word
end

local function damage(text)
  local from = random(#text + 1)
  local head, tail, other = text:sub(1, from - 1), text:sub(from + random(0, 6)), random(#text + 1)
  local middle = { "", " " .. words[random(#words)] .. " ", string.char(random(32, 255)), "\n", text:sub(other, other + 40) }
  return head .. middle[random(#middle)] .. (random(20) > 1 and tail or "")
end

local digest, loaded = 0, 0
for _ = 1, rounds do
  local text = SAMPLE
  for _ = 1, random(2) do text = damage(text) end
  local chunk, message = load(text, "=sample", "t")
  if chunk then loaded, message = loaded + 1, type(load(string.dump(chunk))) end
  for i = 1, #message do digest = digest * 31 + message:byte(i) end
  if verbose then print(("%q"):format(message)) end
end
print(loaded, digest)
