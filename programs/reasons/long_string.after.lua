-- Requests hold the number of a name.
math.randomseed(1)
local names = { "/etc/hosts", "/usr/share/doc/a-package-with-a-long-name/copyright" }
local requests = {}
for i = 1, 200000 do requests[i] = math.random(#names) end
local repeats = 0
for _ = 1, 40 do
  for i = 2, #requests do
    repeats = repeats + (requests[i] == requests[i - 1] and 1 or 0)
  end
end
print(repeats)
