-- One loop runs two kinds of job, in no order.
math.randomseed(1)
local function double(x) return x * 2 end
local function square(x) return x * x end
local jobs = {}
for i = 1, 200000 do
  jobs[i] = math.random(2) == 1 and double or square
end
local total = 0
for round = 1, 40 do
  for i = 1, #jobs do
    total = total + jobs[i](round)
  end
end
print(total)
