-- Each kind of job has a loop of its own.
math.randomseed(1)
local function double(x) return x * 2 end
local function square(x) return x * x end
local doubles, squares = {}, {}
for _ = 1, 200000 do
  if math.random(2) == 1 then doubles[#doubles + 1] = double else squares[#squares + 1] = square end
end
local total = 0
for round = 1, 40 do
  for i = 1, #doubles do
    total = total + doubles[i](round)
  end
  for i = 1, #squares do
    total = total + squares[i](round)
  end
end
print(total)
