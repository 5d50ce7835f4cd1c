# Questions about examples/company-handbook, as staff type them. A model wrote and labelled them before any
# was tried. Don't reword a question, or the handbook, to make it pass.
#
# ask:         the turns of one conversation, of which the last is judged
# needs:       by document, the phrases that must reach the model
# needs_today: today's date must reach it too
# translation: what the model replies if it is asked to translate the question
# sql, result: what the model runs if it is offered `query`, and what must come back

# Terse
- ask: [payday germany]
  needs:
    money/pay-and-bonus.md: [In Germany they are paid on the last working day of the month]
- ask: [guest wifi]
  needs:
    it/vpn-troubleshooting.txt: [whose code changes every Monday]
- ask: ["sick note when?"]
  needs:
    leave/sickness.md: [From the eighth calendar day, From the fourth calendar day, From the sixth working day]

# Rambling
- ask:
    - >-
      hi, sorry if this is the wrong place, so I was on the train back from a customer last night and I think I left my bag
      on the rack, it had my work laptop in it and some sandwiches, I've rung lost property but nothing so far. who do I need
      to tell and am I going to have to pay for it??
  needs:
    it/security.html: [to the Security team within two hours of noticing]
    it/equipment.txt: ["You don't pay for accidental damage, loss or theft"]
- ask:
    - >-
      My partner's family lives in Portugal and we were thinking of going down there for most of August, I'd keep working
      normally from their house, same hours and everything. I'm an account manager in Sales if that matters. Is that ok and
      for how long?
  needs:
    working/remote-work.md: [up to 20 working days in a calendar year, may work from abroad for only five days a year]
- ask:
    - >-
      One of the vendors bidding for our packaging contract just sent me a bottle of wine, nothing fancy, maybe 20 quid.
      Feels rude to send it back. Can I keep it or do I need to do something
  needs:
    conduct/code-of-conduct.md: [accept a gift worth up to 50, accept nothing at all from any supplier who takes part]

# Other words than the handbook's
- ask: ["does the company pay for my gym membership?"]
  needs:
    people/benefits.html: [35 a month in your currency for a fitness club]
- ask: ["my grandma passed away, how much time can I take"]
  needs:
    leave/other-leave.md: ["| A grandparent, grandchild or parent-in-law | 4 |"]
- ask: ["is there an anonymous whistleblower hotline"]
  needs:
    conduct/speaking-up.md: ["https://integrity.example.com", takes reports without your name]
- ask: ["what do I get if I'm laid off"]
  needs:
    people/leaving.md: ["Severance is three weeks' pay for each full year of service"]

# Typos
- ask: [paternty leeve how many weks]
  needs:
    leave/parental-leave.md: [you get ten weeks on full pay]
- ask: ["how do i aply for a sabatical"]
  needs:
    leave/other-leave.md: [After five years of continuous service, Apply six months ahead]
- ask: [refferal bonus amout]
  needs:
    people/hiring-and-referrals.md: ["| L3 and L4 | 2,000 |"]

# Identifiers
- ask: [getting E-4102]
  needs:
    it/vpn-troubleshooting.txt: [Your laptop is missing a required update, wait ten minutes for the compliance check]
- ask: ["what is FIN-72 for"]
  needs:
    money/travel-and-expenses-2027.md: [ask for a travel advance with form FIN-72]
- ask: ["what was booking TB-1287?"]
  needs:
    money/training-spend-2026.csv: ["TB-1287,2026-10-22,Support,Hamburg,Negotiation,Course,760"]

# Follow-ups
- ask: ["How many vacation days do I get?", "and contractors?", "what about interns?"]
  needs:
    people/contractors-and-interns.md: [Interns earn two and a half days of paid vacation]
- ask: ["Can I bring my dog to the Leeds office?", "hm ok. Denver?", "and Hamburg?"]
  needs:
    offices/hamburg.md: [Dogs are welcome on the fourth floor]
- ask:
    - "Will the company help pay for a part-time master's degree?"
    - "when is the deadline?"
    - "who decides?"
    - "and if I quit afterwards?"
  needs:
    people/learning.md: [if you resign within twelve months of a payment you repay all of it]
- ask: ["how does on-call work", "how often would it be my turn?", "do I get paid for it?", "and on weekends?"]
  needs:
    working/on-call.md: ["| A Saturday or Sunday | £85 | €100 | $115 |"]

# A change of subject
- ask: ["how long is maternity leave", "is it fully paid?", "Can I paste customer data into ChatGPT?"]
  needs:
    it/security.html: [Public chatbots and translation sites may be given Public information only]
- ask: ["what are the password rules?", "different question, is there parking at the Denver office?", "and in Leeds?"]
  needs:
    offices/leeds.md: [There are 70 parking spaces]

# Another language
- ask: ["Wie viele Urlaubstage kann ich in Deutschland ins nächste Jahr mitnehmen?"]
  translation: How many vacation days can I carry over into next year in Germany?
  needs:
    leave/annual-leave-germany.md: [carry over up to ten unused days, They expire on 30 April]
- ask: ["¿Cuánto dinero me dan para comprar una silla y un escritorio para trabajar en casa?"]
  translation: How much money do I get to buy a chair and a desk for working at home?
  needs:
    working/remote-work.md: [450 in their currency to furnish a home office]

# Summaries
- ask: [summarize side-jobs.md]
  needs:
    conduct/side-jobs.md:
      - a hobby that brings in less than 1,000 a year
      - Any other paid work needs written approval
      - You may not work for a competitor
      - An approval lasts twelve months
      - no more than eight hours a week on average
      - The 3D printers may be used
      - ask Legal for a written waiver
      - You may contribute to open-source projects
      - You are responsible for the tax on what you earn
      - Deliberately hiding side work
- ask: ["give me the tl;dr of the code of conduct"]
  needs:
    conduct/code-of-conduct.md:
      - Harassment is unwanted behaviour
      - Never change, invent or leave out a test result
      - Never give or accept cash or vouchers
      - We don't pay bribes
      - Having a conflict is no offence
      - nobody may manage, review or set the pay of a partner
      - Never discuss prices, bids, customers or territories
      - count as dual-use goods
      - Keep the company's and the customers' secrets
      - Only the Communications team speaks to the press
      - Don't work under the influence
      - may be given nothing beyond coffee
      - A written warning lapses after twelve months

# Comparisons
- ask: ["what's different between the 2025 and 2027 travel policies?"]
  needs:
    archive/travel-and-expenses-2025.md:
      - under four hours from door to door
      - directors can book business class
      - 45p a mile
      - "| London | £175 |"
      - daily limit of £40
      - within 60 days of the expense
    money/travel-and-expenses-2027.md:
      - under six hours from door to door
      - Business class is not allowed
      - 47p a mile
      - "| London | £210 |"
      - daily limit of £48
      - within 30 days of the expense
- ask: ["holiday allowance UK vs US, who gets more?"]
  needs:
    leave/annual-leave-uk.md: [26 days of paid annual leave]
    leave/annual-leave-us.md: ["| Under 2 | 18 |", "| 5 or more | 24 |"]

# Tables
- ask: ["salary range for a senior engineer in Hamburg"]
  needs:
    money/pay-and-bonus.md: ["| Level | Typical role | UK | Germany | US |", "€68,000 to €89,000"]
- ask: ["I need to order a 12k oscilloscope, who has to sign off?"]
  needs:
    money/purchasing.md: ["| €5,001 to €25,000 | Head of department | Two |"]
- ask: ["how long do we keep CCTV"]
  needs:
    it/data-retention.md: ["| Camera footage | 14 days |"]

# A total
- ask: ["how much did Marketing spend on training in 2026 in total?"]
  sql: SELECT sum(cost_eur) FROM training_spend_2026 WHERE department = 'Marketing'
  result: "16850"

# Two documents at once
- ask: ["I'm L4 and was rated Excellent. How is my bonus calculated?"]
  needs:
    money/pay-and-bonus.md: ["| L4 | 12% |", The target is multiplied by a company factor]
    people/performance-reviews.md: ["| Excellent | Often went beyond the level | 1.2 |"]
- ask: ["If I hand in my notice in February (UK, L3), how long do I have to stay and do I still get my bonus?"]
  needs:
    people/leaving.md: ["| L3 and L4 | Two months |"]
    money/pay-and-bonus.md: [The bonus is paid with the March salary, You get no bonus if you have given notice]

# A named year or country
- ask: ["when is Thanksgiving break in 2027"]
  needs:
    leave/public-holidays-2027.md: [25 and 26 November]
- ask: ["hotel limit for Munich in 2027? it's for the trade fair, we have a stand"]
  needs:
    money/travel-and-expenses-2027.md: ["| Munich, Paris, Amsterdam | €195 |", the hotel limit for that city rises by 50%]
- ask: ["UK: I was on mat leave most of the year, do I lose the holiday I didn't use?"]
  needs:
    leave/annual-leave-uk.md: [carry over up to five unused days, stay valid for 18 months]

# Owners and dates
- ask: ["who owns the remote work policy and when was it last updated?"]
  needs:
    working/remote-work.md: [Workplace Experience team, "2026-08-24"]
- ask: ["are we on summer hours at the moment?"]
  needs_today: true
  needs:
    working/hours.md: [From 1 June to 31 August]
- ask: ["what changed in the handbook most recently?"]
  needs:
    whats-new.md: [14 December 2026, The travel and expenses policy for 2027 is published]
