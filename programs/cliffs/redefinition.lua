-- Cliff: a global function, a method and a metatable, all used in a hot loop, are replaced every 300 iterations.
local Account = {}; Account.__index = Account
local Savings = setmetatable({fee = 2}, Account); Savings.__index = Savings
local Current = setmetatable({fee = 5}, Account); Current.__index = Current
local account, total = {balance = 100}, 0
for round = 1, 30000 do
  local rate = round % 7
  function interest(amount) return amount * rate end
  if round % 2 == 0 then
    function Account:worth() return self.balance - self.fee end
  else
    function Account:worth() return self.balance + self.fee + rate end
  end
  setmetatable(account, round % 3 == 0 and Savings or Current)
  for i = 1, 300 do total = total + interest(i) + account:worth() end
end
print(string.format("%d", total))
